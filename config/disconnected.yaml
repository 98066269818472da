# A site with a mirror registry, a proxy and its own time servers.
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
    additionalNTPServers: [ntp.example.com]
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
    - name: master-2
      role: master
      bootMACAddress: 52:54:00:aa:00:12
      bmc:
        address: redfish-virtualmedia://198.51.100.12/redfish/v1/Systems/1
        username: admin
        password: 'change-me'
      rootDeviceHints:
        serialNumber: S4EVNX0R000002
# Where the release's images are pulled from.
imageDigestSources:
- source: quay.io/openshift-release-dev/ocp-release
  mirrors: [mirror.example.com:8443/openshift/release-images]
- source: quay.io/openshift-release-dev/ocp-v4.0-art-dev
  mirrors: [mirror.example.com:8443/openshift/release]
# The CA of the mirror and the proxy.
# additionalTrustBundle: |
#   -----BEGIN CERTIFICATE-----
#   ...
# BMCs are never reached through the proxy.
proxy:
  httpProxy: http://proxy.example.com:3128
  httpsProxy: http://proxy.example.com:3128
  noProxy: .example.com,192.0.2.0/24
# Replace with your own pull secret, on one line between single quotes.
pullSecret: '{"auths":{}}'
# sshKey: the contents of your ~/.ssh/id_ed25519.pub
