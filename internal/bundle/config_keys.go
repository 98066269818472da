package bundle

import (
	"fmt"
	"strings"
)

// The keys that a bundle's config may show. A key that is missing here is masked with its value,
// so forgetting one costs a detail and never a secret.
const (
	// maskedKeys are named without their values. Certificates are among them, as keys get pasted in with them.
	maskedKeys = `password username pullSecret sshKey additionalTrustBundle bmcVerifyCA description`

	installerKeys = `
		<< apiVersion baseDomain metadata name creationTimestamp controlPlane compute arbiter replicas architecture
		hyperthreading osImageStream platform fencing credentials hostname macAddress certificateVerification fips featureSet
		publish cpuPartitioningMode capabilities baselineCapabilitySet additionalEnabledCapabilities
		additionalTrustBundlePolicy networking networkType machineNetwork machineCIDR clusterNetwork serviceNetwork
		cidr hostPrefix clusterNetworkMTU proxy httpProxy httpsProxy noProxy imageContentSources imageDigestSources
		source sourcePolicy mirrors`

	bareMetalKeys = `
		baremetal apiVIP apiVIPs ingressVIP ingressVIPs dnsVIP dnsRecordsType loadBalancer type libvirtURI
		additionalNTPServers bootstrapOSImage clusterOSImage defaultMachinePlatform externalBridge externalMACAddress
		bootstrapExternalStaticIP bootstrapExternalStaticGateway bootstrapExternalStaticDNS bootstrapProvisioningIP
		clusterProvisioningIP provisioningHostIP provisioningBridge provisioningMACAddress provisioningNetwork
		provisioningNetworkCIDR provisioningNetworkGateway provisioningNetworkInterface provisioningDHCPRange
		provisioningDHCPExternal hosts role bmc address disableCertificateVerification bootMACAddress bootMode
		hardwareProfile rootDeviceHints deviceName hctl model vendor serialNumber minSizeGigabytes wwn
		wwnWithExtension wwnVendorExtension rotational networkConfig api_vip ingress_vip libvirt_uri external_bridge
		provisioning_bridge`

	networkKeys = `
		interfaces state identifier profile-name controller mtu mac-address permanent-mac-address copy-mac-from
		wait-ip ipv4 ipv6 enabled dhcp autoconf ip prefix-length auto-dns auto-gateway auto-routes auto-route-metric
		auto-route-table-id addr-gen-mode dhcp-client-id dhcp-duid dhcp-send-hostname dhcp-custom-hostname ethernet
		auto-negotiation speed duplex vlan base-iface id protocol bridge stp stp-priority stp-path-cost
		link-aggregation mode port ports slaves options miimon primary primary_reselect lacp_rate xmit_hash_policy
		updelay downdelay arp_interval arp_ip_target arp_validate fail_over_mac min_links ad_select lldp use_carrier
		arp_all_targets ad_actor_sys_prio ad_actor_system ad_user_port_key num_grat_arp num_unsol_na resend_igmp
		packets_per_slave tlb_dynamic_lb all_slaves_active accept-all-mac-addresses stp-hairpin-mode mac-ageing-time
		multicast-snooping dns-resolver config server search routes destination next-hop-address next-hop-interface
		metric table-id`
)

// configKeys maps each known key, in lower case, to whether its value is shown.
func configKeys() map[string]bool {
	keys := map[string]bool{}
	for _, list := range []string{maskedKeys, installerKeys, bareMetalKeys, networkKeys} {
		for key := range strings.FieldsSeq(strings.ToLower(list)) {
			keys[key] = list != maskedKeys
		}
	}
	return keys
}

// unknownKey stands for a key that may itself be a password, as in {password:hunter2}.
func unknownKey(line, column int) string {
	return fmt.Sprintf("key-on-line-%d-column-%d", line, column)
}
