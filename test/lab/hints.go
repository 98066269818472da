package lab

import (
	"fmt"
	"strconv"
	"strings"
)

// chooseDisk picks as the real agent does: the first disk that matches, however
// many do, and with no hints the smallest of 4 GiB or more.
func chooseDisk(devices []device, hints object) (device, error) {
	var smallest device
	for _, path := range devices {
		if len(hints) > 0 && matchesAll(path.Disk, hints) {
			return path, nil
		}
		if len(hints) == 0 && path.Size >= 4*GiB && (smallest.Size == 0 || path.Size < smallest.Size) {
			smallest = path
		}
	}
	if smallest.Size == 0 {
		return device{}, fmt.Errorf("No suitable device was found for deployment using these hints %v", hints)
	}
	return smallest, nil
}

func matchesAll(disk Disk, hints object) bool {
	// The agent also matches the forms of these that udev has, which its inventory doesn't show.
	udevForms := map[string]string{"serial": disk.udevSerial(), "wwn": disk.WWN}
	reported := disk.report()
	for name, hint := range hints {
		expression := strings.ToLower(strings.TrimSpace(fmt.Sprint(hint)))
		var matches bool
		switch value := reported[name].(type) {
		case string:
			matches = matchesText(value, expression) || matchesText(udevForms[name], expression)
		case int64:
			matches = matchesSize(float64(value)/GiB, expression)
		case bool:
			matches = strconv.FormatBool(value) == expression
		}
		if !matches {
			return false
		}
	}
	return true
}

func matchesText(value, expression string) bool {
	value = strings.ToLower(strings.TrimSpace(value))
	if part, ok := strings.CutPrefix(expression, "<in>"); ok {
		return strings.Contains(value, strings.TrimSpace(part))
	}
	return value == strings.TrimSpace(strings.TrimPrefix(expression, "s=="))
}

func matchesSize(size float64, expression string) bool {
	number, err := strconv.ParseFloat(strings.TrimLeft(expression, ">= "), 64)
	return err == nil && (size == number || size > number && strings.HasPrefix(expression, ">="))
}
