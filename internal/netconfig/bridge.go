package netconfig

func (l *link) readBridge(parent *mapping) {
	l.macDonor = parent.get("copy-mac-from").reference()
	m := parent.get("bridge").mapping()
	options := m.get("options").mapping()
	l.add(options.translate("bridge",
		translation{"mac-ageing-time", "ageing-time", asNumber(0, 1_000_000)},
		translation{"multicast-snooping", "multicast-snooping", asBoolean}))
	stp := options.get("stp").mapping()
	l.add(stp.translate("bridge",
		translation{"enabled", "stp", asBoolean},
		translation{"forward-delay", "forward-delay", asNumber(2, 30)},
		translation{"hello-time", "hello-time", asNumber(1, 10)},
		translation{"max-age", "max-age", asNumber(6, 40)},
		translation{"priority", "priority", asNumber(0, 65535)}))
	stp.finish()
	options.finish()
	for _, item := range m.get("port", "ports").list() {
		l.portNames = append(l.portNames, readBridgePort(item.mapping()))
	}
	m.finish()
}

func readBridgePort(m *mapping) reference {
	port := m.require("name", "eno1").reference()
	port.settings = m.translate("bridge-port",
		translation{"stp-hairpin-mode", "hairpin-mode", asBoolean},
		translation{"stp-path-cost", "path-cost", asNumber(1, 65535)},
		translation{"stp-priority", "priority", asNumber(0, 63)})
	m.finish()
	return port
}
