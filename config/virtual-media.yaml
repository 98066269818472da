# Three masters and two workers that boot from their BMCs' virtual CD.
# Start here: it needs no provisioning network. The hosts get their addresses by DHCP.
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
  replicas: 2
platform:
  baremetal:
    provisioningNetwork: Disabled
    # Two free addresses in the machine network.
    apiVIPs:
    - 192.0.2.5
    ingressVIPs:
    - 192.0.2.6
    # The CA that signed the BMCs' certificates, unless this machine trusts it already.
    # bmcVerifyCA: |
    #   -----BEGIN CERTIFICATE-----
    #   ...
    hosts:
    - name: master-0
      role: master
      bootMACAddress: 52:54:00:aa:00:10
      bmc:
        address: redfish-virtualmedia://198.51.100.10/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        # This disk is overwritten. A serial number or WWN never moves; /dev/sda can.
        serialNumber: S4EVNX0R000000
    # Dell servers have a scheme of their own.
    - name: master-1
      role: master
      bootMACAddress: 52:54:00:aa:00:11
      bmc:
        address: idrac-virtualmedia://198.51.100.11/redfish/v1/Systems/System.Embedded.1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        wwn: "0x5000c500a1b2c3d4"
    - name: master-2
      role: master
      bootMACAddress: 52:54:00:aa:00:12
      bmc:
        address: redfish-virtualmedia://198.51.100.12/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        deviceName: /dev/disk/by-path/pci-0000:01:00.0-nvme-1
      bootMode: UEFISecureBoot
    # metalstrap never powers or changes a worker. The cluster installs it later.
    - name: worker-0
      role: worker
      bootMACAddress: 52:54:00:aa:00:13
      bmc:
        address: redfish-virtualmedia://198.51.100.13/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000003
    - name: worker-1
      role: worker
      bootMACAddress: 52:54:00:aa:00:14
      bmc:
        address: redfish-virtualmedia://198.51.100.14/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000004
# Replace with your own pull secret, on one line between single quotes.
pullSecret: '{"auths":{}}'
# sshKey: the contents of your ~/.ssh/id_ed25519.pub
