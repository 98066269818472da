package netconfig

import (
	"math"
	"strconv"
)

// setting is one line of a keyfile.
type setting struct{ section, key, value string }

// translation maps an nmstate key straight to a keyfile's. convert gives "" for a bad value.
type translation struct {
	from, to string
	convert  func(field) string
}

func translate(m *mapping, section string, table ...translation) []setting {
	var settings []setting
	for _, t := range table {
		if v := m.Get(t.from); v.IsSet() {
			if text := t.convert(v); text != "" {
				settings = append(settings, setting{section, t.to, text})
			}
		}
	}
	return settings
}

func (l *link) set(section, key, value string) {
	l.settings = append(l.settings, setting{section, key, value})
}

func (l *link) add(settings []setting) { l.settings = append(l.settings, settings...) }

// setting returns the value that the keyfile will have, or "".
func (l *link) setting(section, key string) (value string) {
	for _, s := range l.settings {
		if s.section == section && s.key == key {
			value = s.value
		}
	}
	return value
}

func asSwitch(on, off string) func(field) string {
	return func(v field) string {
		switch state, ok := v.Switch(); {
		case !ok:
			return ""
		case state:
			return on
		default:
			return off
		}
	}
}

func asBoolean(v field) string  { return asSwitch("true", "false")(v) }
func asOpposite(v field) string { return asSwitch("false", "true")(v) }
func asCount(v field) string    { return asNumber(0, math.MaxInt32)(v) }

func asNumber(lowest, highest int) func(field) string {
	return func(v field) string {
		if number, ok := v.Number(lowest, highest); ok {
			return strconv.Itoa(number)
		}
		return ""
	}
}

func asChoice(choices ...string) func(field) string {
	return func(v field) string { return v.Choice(choices...) }
}

// asEnum takes a kernel option by name or by number. The names are in the kernel's order.
func asEnum(names ...string) func(field) string {
	return func(v field) string {
		if i, err := strconv.Atoi(v.Text()); err == nil && i >= 0 && i < len(names) {
			return names[i]
		}
		return v.Choice(names...)
	}
}

func asHostName(v field) string { return readWord(v, "a DNS name", ".-_") }
