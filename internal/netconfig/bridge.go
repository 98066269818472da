package netconfig

func (p *parser) readBridge(l *link, parent *mapping) {
	l.macDonor = readReference(parent.Get("copy-mac-from"))
	m := parent.Get("bridge").Mapping()
	options := m.Get("options").Mapping()
	l.add(translate(options, "bridge",
		translation{"mac-ageing-time", "ageing-time", asNumber(0, 1_000_000)},
		translation{"multicast-snooping", "multicast-snooping", asBoolean}))
	stp := options.Get("stp").Mapping()
	l.add(translate(stp, "bridge",
		translation{"enabled", "stp", asBoolean},
		translation{"forward-delay", "forward-delay", asNumber(2, 30)},
		translation{"hello-time", "hello-time", asNumber(1, 10)},
		translation{"max-age", "max-age", asNumber(6, 40)},
		translation{"priority", "priority", asNumber(0, 65535)}))
	p.finish(stp)
	p.finish(options)
	for _, item := range portsOf(m, "ports") {
		l.portNames = append(l.portNames, p.readBridgePort(item.Mapping()))
	}
	p.finish(m)
}

func (p *parser) readBridgePort(m *mapping) reference {
	port := readReference(m.Get("name").Require("one, such as eno1"))
	port.settings = translate(m, "bridge-port",
		translation{"stp-hairpin-mode", "hairpin-mode", asBoolean},
		translation{"stp-path-cost", "path-cost", asNumber(1, 65535)},
		translation{"stp-priority", "priority", asNumber(0, 63)})
	p.finish(m)
	return port
}
