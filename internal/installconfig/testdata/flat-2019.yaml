apiVersion: v1beta4
baseDomain: example.com
metadata:
  name: old
controlPlane:
  name: master
  replicas: 1
platform:
  baremetal:
    api_vip: 192.0.2.5
    hosts:
    - name: m0
      role: master
      bmc: {address: "ipmi://198.51.100.1:6230", username: admin, password: secret}
      bootMACAddress: 52:54:00:aa:00:01
      hardwareProfile: unknown
    image:
      source: http://172.22.0.1/images/os.qcow2
      checksum: 0123456789abcdef0123456789abcdef
      deployKernel: http://172.22.0.1/images/agent.kernel
      deployRamdisk: http://172.22.0.1/images/agent.initramfs
pullSecret: '{"auths":{}}'
