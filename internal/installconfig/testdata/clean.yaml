apiVersion: v1
baseDomain: example.com
metadata:
  name: demo
networking:
  networkType: OVNKubernetes
  machineNetwork:
  - cidr: 192.0.2.0/24
controlPlane:
  name: master
  replicas: 3
compute:
- name: worker
  replicas: 1
platform:
  baremetal:
    apiVIPs: [192.0.2.5]
    ingressVIPs: [192.0.2.6]
    hosts:
    - name: m0
      role: master
      bootMACAddress: 52:54:00:aa:00:01
      bmc:
        address: redfish-virtualmedia://198.51.100.1/redfish/v1/Systems/1
        username: admin
        password: canary0
      rootDeviceHints:
        wwn: 0x5000c500a1b2c3d4
      networkConfig:
        interfaces:
        - name: eno1
          type: ethernet
          state: up
          mac-address: 52:54:00:aa:00:01
          ipv4:
            enabled: true
            address:
            - ip: 192.0.2.10
              prefix-length: 24
        routes: {config: [{destination: 0.0.0.0/0, next-hop-interface: eno1}]}
        dns-resolver: {config: {server: [198.51.100.53]}}
    - name: m1
      role: master
      bootMACAddress: 52:54:00:12:34:56
      bmc:
        address: idrac-redfish://bmc1.example.com/redfish/v1/Systems/System.Embedded.1
        username: admin
        password: 00123456
      hardwareProfile: dell-raid
    - name: m2
      role: master
      bootMACAddress: 52:54:00:aa:00:03
      bmc:
        address: ipmi://198.51.100.3
        username: admin
        password: canary2
    - name: w0
      role: worker
      bootMACAddress: 52:54:00:aa:00:04
      bmc:
        address: ipmi://198.51.100.4
        username: admin
        password: canary3
pullSecret: '{"auths":{"registry.example.com":{"auth":"canary4"}}}'
