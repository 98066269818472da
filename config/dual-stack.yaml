# IPv4 and IPv6 together. For IPv6 alone, remove the IPv4 entries.
apiVersion: v1
baseDomain: example.com
metadata:
  name: demo
networking:
  machineNetwork:
  - cidr: 192.0.2.0/24
  - cidr: 2001:db8:1::/64
  clusterNetwork:
  - {cidr: 10.128.0.0/14, hostPrefix: 23}
  - {cidr: "fd01::/48", hostPrefix: 64}
  serviceNetwork: [172.30.0.0/16, "fd02::/112"]
controlPlane:
  name: master
  replicas: 3
compute:
- name: worker
  replicas: 0
platform:
  baremetal:
    provisioningNetwork: Disabled
    # One VIP of each family, in the order of the machine networks.
    apiVIPs: [192.0.2.5, "2001:db8:1::5"]
    ingressVIPs: [192.0.2.6, "2001:db8:1::6"]
    # An IPv6 address in a URL has brackets.
    hosts:
    - name: master-0
      role: master
      bootMACAddress: 52:54:00:aa:00:10
      bmc:
        address: redfish-virtualmedia://[2001:db8:2::10]/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000000
    - name: master-1
      role: master
      bootMACAddress: 52:54:00:aa:00:11
      bmc:
        address: redfish-virtualmedia://[2001:db8:2::11]/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000001
    - name: master-2
      role: master
      bootMACAddress: 52:54:00:aa:00:12
      bmc:
        address: redfish-virtualmedia://[2001:db8:2::12]/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000002
# Replace with your own pull secret, on one line between single quotes.
pullSecret: '{"auths":{}}'
# sshKey: the contents of your ~/.ssh/id_ed25519.pub
