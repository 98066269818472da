# Two masters that fence each other through their BMCs.
apiVersion: v1
baseDomain: example.com
metadata:
  name: demo
networking:
  machineNetwork:
  - cidr: 192.0.2.0/24
controlPlane:
  name: master
  replicas: 2
  # The cluster uses these. metalstrap uses the ones under hosts.
  fencing:
    credentials:
    - hostname: master-0
      address: redfish+https://198.51.100.10/redfish/v1/Systems/1
      username: admin
      password: 'change-me'
    - hostname: master-1
      address: redfish+https://198.51.100.11/redfish/v1/Systems/1
      username: admin
      password: 'change-me'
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
    - name: master-1
      role: master
      bootMACAddress: 52:54:00:aa:00:11
      bmc:
        address: redfish-virtualmedia://198.51.100.11/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000001
# Replace with your own pull secret, on one line between single quotes.
pullSecret: '{"auths":{}}'
# sshKey: the contents of your ~/.ssh/id_ed25519.pub
