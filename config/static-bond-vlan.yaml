# No DHCP anywhere: each host has a static address on a VLAN over a bond.
# Anchors (&name) and aliases (*name) share what the hosts have in common.
apiVersion: v1
baseDomain: example.com
metadata:
  name: demo
networking:
  machineNetwork:
  - cidr: 192.0.2.0/24
controlPlane:
  name: master
  replicas: 3
compute:
- name: worker
  replicas: 0
platform:
  baremetal:
    provisioningNetwork: Disabled
    apiVIPs:
    - 192.0.2.5
    ingressVIPs:
    - 192.0.2.6
    # The bootstrap VM needs an address too.
    bootstrapExternalStaticIP: 192.0.2.9
    bootstrapExternalStaticGateway: 192.0.2.1
    bootstrapExternalStaticDNS: 192.0.2.2
    hosts:
    - name: master-0
      role: master
      bootMACAddress: 52:54:00:aa:00:10
      bmc:
        address: redfish-virtualmedia://198.51.100.10/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000000
      networkConfig:
        interfaces:
        # A NIC with a MAC is found by that MAC, whatever the server calls it.
        - name: port0
          type: ethernet
          state: up
          mac-address: 52:54:00:aa:00:10
        - name: port1
          type: ethernet
          state: up
          mac-address: 52:54:00:aa:01:10
        - &bond
          name: bond0
          type: bond
          state: up
          link-aggregation:
            mode: 802.3ad
            port: [port0, port1]
        - name: bond0.100
          type: vlan
          state: up
          vlan: {base-iface: bond0, id: 100}
          ipv4:
            enabled: true
            address:
            - {ip: 192.0.2.10, prefix-length: 24}
        routes: &routes
          config:
          - {destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: bond0.100}
        dns-resolver: &dns
          config:
            server: [192.0.2.2]
    - name: master-1
      role: master
      bootMACAddress: 52:54:00:aa:00:11
      bmc:
        address: redfish-virtualmedia://198.51.100.11/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000001
      networkConfig:
        interfaces:
        - name: port0
          type: ethernet
          state: up
          mac-address: 52:54:00:aa:00:11
        - name: port1
          type: ethernet
          state: up
          mac-address: 52:54:00:aa:01:11
        - *bond
        - name: bond0.100
          type: vlan
          state: up
          vlan: {base-iface: bond0, id: 100}
          ipv4:
            enabled: true
            address:
            - {ip: 192.0.2.11, prefix-length: 24}
        routes: *routes
        dns-resolver: *dns
    - name: master-2
      role: master
      bootMACAddress: 52:54:00:aa:00:12
      bmc:
        address: redfish-virtualmedia://198.51.100.12/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000002
      networkConfig:
        interfaces:
        - name: port0
          type: ethernet
          state: up
          mac-address: 52:54:00:aa:00:12
        - name: port1
          type: ethernet
          state: up
          mac-address: 52:54:00:aa:01:12
        - *bond
        - name: bond0.100
          type: vlan
          state: up
          vlan: {base-iface: bond0, id: 100}
          ipv4:
            enabled: true
            address:
            - {ip: 192.0.2.12, prefix-length: 24}
        routes: *routes
        dns-resolver: *dns
# Replace with your own pull secret, on one line between single quotes.
pullSecret: '{"auths":{}}'
# sshKey: the contents of your ~/.ssh/id_ed25519.pub
