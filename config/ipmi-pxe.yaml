# Three masters with IPMI, which boot by PXE from a provisioning network.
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
    # Managed: metalstrap runs DHCP there, for these hosts alone. With the site's own DHCP, use Unmanaged.
    provisioningNetwork: Managed
    # A network that nothing else uses. The bootstrap VM takes .2, the cluster .3, and DHCP .10 upward.
    provisioningNetworkCIDR: 172.22.0.0/24
    # Bridges on the machine that runs the bootstrap VM.
    externalBridge: baremetal
    provisioningBridge: provisioning
    apiVIPs:
    - 192.0.2.5
    ingressVIPs:
    - 192.0.2.6
    # Each bootMACAddress is that of the NIC on the provisioning network.
    hosts:
    - name: master-0
      role: master
      bootMACAddress: 52:54:00:aa:00:10
      bmc:
        address: ipmi://198.51.100.10
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000000
    - name: master-1
      role: master
      bootMACAddress: 52:54:00:aa:00:11
      bmc:
        address: ipmi://198.51.100.11
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000001
    - name: master-2
      role: master
      bootMACAddress: 52:54:00:aa:00:12
      bmc:
        address: ipmi://198.51.100.12
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000002
      bootMode: legacy # the default is UEFI
# Replace with your own pull secret, on one line between single quotes.
pullSecret: '{"auths":{}}'
# sshKey: the contents of your ~/.ssh/id_ed25519.pub
