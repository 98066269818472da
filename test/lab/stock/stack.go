package stock

// StackFiles are the files of the stock provisioning stack.
func StackFiles() map[string]string {
	files := map[string]string{
		"/etc/containers/systemd/ironic.volume": "[Volume]\n",
		"/etc/ironic.env":                       "HTTP_PORT=6180\n",
		"/etc/ironic-network.env":               "\n",
		"/etc/metal3.env":                       "HTTP_PORT=6180\n",
		"/opt/metal3/auth/ironic/auth-config":   "[ironic]\n",
		"/opt/metal3/auth/clouds.yaml":          "clouds: {}\n",
	}
	for _, name := range []string{"ironic", "ironic-httpd", "ironic-dnsmasq", "ironic-ramdisk-logs",
		"image-customization", "metal3-baremetal-operator"} {
		files["/etc/containers/systemd/"+name+".container"] = "[Container]\nImage=$IRONIC_IMAGE\n[Install]\n" +
			"WantedBy=multi-user.target\n"
	}
	for _, name := range []string{
		"build-ironic-env", "build-metal3-env", "dhcp-filter", "extract-machine-os", "master-bmh-update", "prov-iptables",
		"setup-image-data", "start-provisioning-nic",
	} {
		files["/usr/local/bin/"+name+".sh"] = script(": image_for ironic")
	}
	return files
}

// StackUnits are its units.
func StackUnits() map[string]string {
	units := map[string]string{"build-ironic-env.service": service("build-ironic-env",
		`Environment="PROVISIONING_MAC=`+ProvisioningMAC+`"`)}
	for _, name := range []string{"build-metal3-env", "extract-machine-os", "master-bmh-update", "provisioning-interface",
		"wait-iptables-init"} {
		units[name+".service"] = service(name, "Type=oneshot")
	}
	return units
}
