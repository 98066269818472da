# 10-secrets.yaml
---
apiVersion: v1
data:
  password: Y2FuYXJ5ICJwYTU1IiAxMDAl
  username: YWRtaW4=
kind: Secret
metadata:
  name: m0-bmc-secret
  namespace: openshift-machine-api
---
apiVersion: v1
data:
  nmstate: aW50ZXJmYWNlczoKLSBuYW1lOiBlbm8xCg==
kind: Secret
metadata:
  name: m0-network-config-secret
  namespace: openshift-machine-api
---
apiVersion: v1
data:
  password: Y2FuYXJ5ICJwYTU1IiAxMDAl
  username: YWRtaW4=
kind: Secret
metadata:
  name: m1-bmc-secret
  namespace: openshift-machine-api
---
apiVersion: v1
data:
  password: Y2FuYXJ5ICJwYTU1IiAxMDAl
  username: YWRtaW4=
kind: Secret
metadata:
  name: a0-bmc-secret
  namespace: openshift-machine-api
---
apiVersion: v1
data:
  password: Y2FuYXJ5ICJwYTU1IiAxMDAl
  username: YWRtaW4=
kind: Secret
metadata:
  name: w0-bmc-secret
  namespace: openshift-machine-api
---
apiVersion: v1
data:
  nmstate: aW50ZXJmYWNlczoKLSBuYW1lOiBlbm8xCg==
kind: Secret
metadata:
  name: w0-network-config-secret
  namespace: openshift-machine-api
# 15-workers.yaml
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  annotations:
    baremetalhost.metal3.io/paused: ""
  name: w0
  namespace: openshift-machine-api
spec:
  architecture: aarch64
  bmc:
    address: redfish-virtualmedia://127.0.0.1/redfish/v1/Systems/3
    credentialsName: w0-bmc-secret
  bootMACAddress: 52:54:00:ab:00:03
  bootMode: UEFI
  hardwareProfile: unknown
  online: true
  preprovisioningNetworkDataName: w0-network-config-secret
---
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  labels:
    machine.openshift.io/cluster-api-cluster: demo-x7k2p
    machine.openshift.io/cluster-api-machine-role: worker
    machine.openshift.io/cluster-api-machine-type: worker
  name: demo-x7k2p-worker-0
  namespace: openshift-machine-api
spec:
  replicas: 1
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: demo-x7k2p
      machine.openshift.io/cluster-api-machineset: demo-x7k2p-worker-0
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: demo-x7k2p
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machine-type: worker
        machine.openshift.io/cluster-api-machineset: demo-x7k2p-worker-0
    spec:
      providerSpec:
        value:
          apiVersion: baremetal.cluster.k8s.io/v1alpha1
          customDeploy:
            method: install_coreos
          kind: BareMetalMachineProviderSpec
          userData:
            name: worker-user-data-managed
# 20-hosts.yaml
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  annotations:
    baremetalhost.metal3.io/status: '{"errorCount":0,"errorMessage":"","hardware":{"cpu":{"arch":"x86_64","clockMegahertz":2400,"count":32,"flags":["aes","vmx"],"model":"Fast"},"firmware":{"bios":{"date":"2026-01-02","vendor":"Acme","version":"2.10"}},"hostname":"m0.demo.example","nics":[{"ip":"192.0.2.10","mac":"52:54:00:ab:00:00","model":"0x8086
      0x1572","name":"eno1","pxe":true,"speedGbps":2},{"ip":"2001:db8::10","mac":"52:54:00:ab:00:00","model":"0x8086
      0x1572","name":"eno1","pxe":true,"speedGbps":2},{"name":"tunl0"}],"ramMebibytes":65536,"storage":[{"alternateNames":["/dev/sda","/dev/disk/by-path/pci-0"],"hctl":"0:2:0:0","model":"PERC","name":"/dev/disk/by-path/pci-0","serialNumber":"0012","sizeBytes":480103981056,"type":"SSD","vendor":"DELL","wwn":"0x5000","wwnVendorExtension":"0xab","wwnWithExtension":"0x5000ab"},{"alternateNames":["/dev/sdb"],"name":"/dev/sdb","rotational":true,"type":"HDD"},{"alternateNames":["/dev/nvme0n1"],"name":"/dev/nvme0n1","type":"NVME"}],"systemVendor":{"manufacturer":"Acme
      \"Servers\"\n---","productName":"no","serialNumber":"1e3"}},"hardwareProfile":"unknown","operationalStatus":"OK","poweredOn":true,"provisioning":{"ID":"","bootMode":"UEFISecureBoot","customDeploy":{"method":"install_coreos"},"state":"provisioned"}}'
  labels:
    installer.openshift.io/role: control-plane
  name: m0
  namespace: openshift-machine-api
spec:
  architecture: x86_64
  bmc:
    address: redfish-virtualmedia://127.0.0.1/redfish/v1/Systems/0
    credentialsName: m0-bmc-secret
    disableCertificateVerification: true
  bootMACAddress: 52:54:00:ab:00:00
  bootMode: UEFISecureBoot
  consumerRef:
    apiVersion: machine.openshift.io/v1beta1
    kind: Machine
    name: demo-x7k2p-master-0
    namespace: openshift-machine-api
  customDeploy:
    method: install_coreos
  externallyProvisioned: true
  hardwareProfile: unknown
  online: true
  preprovisioningNetworkDataName: m0-network-config-secret
  rootDeviceHints:
    deviceName: /dev/sda
    hctl: "0:2:0:0"
    minSizeGigabytes: 100
    model: PERC
    rotational: false
    serialNumber: "0012"
    vendor: DELL
    wwn: "0x5000"
    wwnVendorExtension: "0xab"
    wwnWithExtension: "0x5000ab"
  userData:
    name: master-user-data-managed
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  annotations:
    baremetalhost.metal3.io/status: '{"errorCount":0,"errorMessage":"","hardware":{"hostname":"m1.demo.example","nics":[{"ip":"192.0.2.11","mac":"52:54:00:ab:00:01","name":"eno1"}]},"hardwareProfile":"libvirt","operationalStatus":"OK","poweredOn":true,"provisioning":{"ID":"","bootMode":"legacy","customDeploy":{"method":"install_coreos"},"state":"provisioned"}}'
  labels:
    installer.openshift.io/role: control-plane
  name: m1
  namespace: openshift-machine-api
spec:
  architecture: x86_64
  bmc:
    address: redfish-virtualmedia://127.0.0.1/redfish/v1/Systems/1
    credentialsName: m1-bmc-secret
  bootMACAddress: 52:54:00:ab:00:01
  bootMode: legacy
  consumerRef:
    apiVersion: machine.openshift.io/v1beta1
    kind: Machine
    name: demo-x7k2p-master-1
    namespace: openshift-machine-api
  customDeploy:
    method: install_coreos
  externallyProvisioned: true
  hardwareProfile: libvirt
  online: true
  userData:
    name: master-user-data-managed
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  annotations:
    baremetalhost.metal3.io/status: '{"errorCount":0,"errorMessage":"","hardware":{"hostname":"a0.demo.example","nics":[{"ip":"192.0.2.12","mac":"52:54:00:ab:00:02","name":"eno1"}]},"hardwareProfile":"unknown","operationalStatus":"OK","poweredOn":true,"provisioning":{"ID":"","bootMode":"UEFI","customDeploy":{"method":"install_coreos"},"state":"provisioned"}}'
  labels:
    installer.openshift.io/role: control-plane
  name: a0
  namespace: openshift-machine-api
spec:
  architecture: x86_64
  bmc:
    address: redfish-virtualmedia://127.0.0.1/redfish/v1/Systems/2
    credentialsName: a0-bmc-secret
  bootMACAddress: 52:54:00:ab:00:02
  bootMode: UEFI
  consumerRef:
    apiVersion: machine.openshift.io/v1beta1
    kind: Machine
    name: demo-x7k2p-arbiter-0
    namespace: openshift-machine-api
  customDeploy:
    method: install_coreos
  externallyProvisioned: true
  hardwareProfile: unknown
  online: true
  userData:
    name: arbiter-user-data-managed
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: w0
  namespace: openshift-machine-api
spec:
  architecture: aarch64
  bmc:
    address: redfish-virtualmedia://127.0.0.1/redfish/v1/Systems/3
    credentialsName: w0-bmc-secret
  bootMACAddress: 52:54:00:ab:00:03
  bootMode: UEFI
  hardwareProfile: unknown
  online: true
  preprovisioningNetworkDataName: w0-network-config-secret
# 30-machines.yaml
---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  labels:
    machine.openshift.io/cluster-api-cluster: demo-x7k2p
    machine.openshift.io/cluster-api-machine-role: master
    machine.openshift.io/cluster-api-machine-type: master
  name: demo-x7k2p-master-0
  namespace: openshift-machine-api
spec:
  providerSpec:
    value:
      apiVersion: baremetal.cluster.k8s.io/v1alpha1
      customDeploy:
        method: install_coreos
      kind: BareMetalMachineProviderSpec
      userData:
        name: master-user-data-managed
---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  labels:
    machine.openshift.io/cluster-api-cluster: demo-x7k2p
    machine.openshift.io/cluster-api-machine-role: master
    machine.openshift.io/cluster-api-machine-type: master
  name: demo-x7k2p-master-1
  namespace: openshift-machine-api
spec:
  providerSpec:
    value:
      apiVersion: baremetal.cluster.k8s.io/v1alpha1
      customDeploy:
        method: install_coreos
      kind: BareMetalMachineProviderSpec
      userData:
        name: master-user-data-managed
---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  labels:
    machine.openshift.io/cluster-api-cluster: demo-x7k2p
    machine.openshift.io/cluster-api-machine-role: arbiter
    machine.openshift.io/cluster-api-machine-type: arbiter
  name: demo-x7k2p-arbiter-0
  namespace: openshift-machine-api
spec:
  providerSpec:
    value:
      apiVersion: baremetal.cluster.k8s.io/v1alpha1
      customDeploy:
        method: install_coreos
      kind: BareMetalMachineProviderSpec
      userData:
        name: arbiter-user-data-managed
# 40-provisioning.yaml
---
apiVersion: metal3.io/v1alpha1
kind: Provisioning
metadata:
  name: provisioning-configuration
spec:
  additionalNTPServers:
  - ntp.example
  provisioningDHCPRange: 198.51.100.10,198.51.100.254
  provisioningIP: 198.51.100.3
  provisioningInterface: eno2
  provisioningNetwork: Managed
  provisioningNetworkCIDR: 198.51.100.0/24
  provisioningNetworkGateway: 198.51.100.1
  provisioningOSDownloadURL: http://127.0.0.1/rhcos.qcow2.gz?sha256=0f
  watchAllNamespaces: false
