---
apiVersion: v1
data:
  password: Y2FuYXJ5ICJwYTU1IiAxMDAl
  username: YWRtaW4=
kind: Secret
metadata:
  name: m0-bmc-secret
  namespace: openshift-machine-api
type: Opaque
---
apiVersion: v1
data:
  password: Y2FuYXJ5ICJwYTU1IiAxMDAl
  username: YWRtaW4=
kind: Secret
metadata:
  name: w0-bmc-secret
  namespace: openshift-machine-api
type: Opaque
---
apiVersion: v1
data:
  password: Y2FuYXJ5ICJwYTU1IiAxMDAl
  username: YWRtaW4=
kind: Secret
metadata:
  name: w1-bmc-secret
  namespace: openshift-machine-api
type: Opaque
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  annotations:
    baremetalhost.metal3.io/detached: ""
    baremetalhost.metal3.io/status: '{"errorCount":0,"errorMessage":"","hardware":{"hostname":"m0.demo.example","nics":[{"ip":"192.0.2.10","mac":"52:54:00:ab:00:00","name":"eno1"}]},"hardwareProfile":"unknown","operationalStatus":"OK","poweredOn":true,"provisioning":{"ID":"","bootMode":"UEFI","customDeploy":{"method":"install_coreos"},"state":"provisioned"}}'
  labels:
    installer.openshift.io/role: control-plane
  name: m0
  namespace: openshift-machine-api
spec:
  architecture: x86_64
  automatedCleaningMode: metadata
  bmc:
    address: redfish-virtualmedia://127.0.0.1/redfish/v1/Systems/0
    credentialsName: m0-bmc-secret
  bootMACAddress: 52:54:00:ab:00:00
  bootMode: UEFI
  consumerRef:
    apiVersion: machine.openshift.io/v1beta1
    kind: Machine
    name: demo-x7k2p-master-0
    namespace: openshift-machine-api
  customDeploy:
    method: install_coreos
  hardwareProfile: unknown
  online: true
  userData:
    name: master-user-data-managed
status:
  errorCount: 0
  errorMessage: ""
  hardware:
    hostname: m0.demo.example
    nics:
    - ip: 192.0.2.10
      mac: 52:54:00:ab:00:00
      name: eno1
  hardwareProfile: unknown
  lastUpdated: set
  operationalStatus: OK
  poweredOn: true
  provisioning:
    ID: ""
    bootMode: UEFI
    customDeploy:
      method: install_coreos
    state: provisioned
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  annotations:
    baremetalhost.metal3.io/status: '{"errorCount":0,"errorMessage":"","hardware":{"hostname":"w0.demo.example","nics":[{"ip":"192.0.2.11","mac":"52:54:00:ab:00:01","name":"eno1"}]},"hardwareProfile":"unknown","operationalStatus":"OK","poweredOn":true,"provisioning":{"ID":"","bootMode":"UEFI","customDeploy":{"method":"install_coreos"},"state":"provisioned"}}'
  name: w0
  namespace: openshift-machine-api
spec:
  architecture: x86_64
  automatedCleaningMode: metadata
  bmc:
    address: redfish-virtualmedia://127.0.0.1/redfish/v1/Systems/1
    credentialsName: w0-bmc-secret
  bootMACAddress: 52:54:00:ab:00:01
  bootMode: UEFI
  consumerRef:
    apiVersion: machine.openshift.io/v1beta1
    kind: Machine
    name: demo-x7k2p-worker-w0
    namespace: openshift-machine-api
  customDeploy:
    method: install_coreos
  hardwareProfile: unknown
  online: true
  userData:
    name: worker-user-data-managed
    namespace: openshift-machine-api
status:
  errorCount: 0
  errorMessage: ""
  hardware:
    hostname: w0.demo.example
    nics:
    - ip: 192.0.2.11
      mac: 52:54:00:ab:00:01
      name: eno1
  hardwareProfile: unknown
  lastUpdated: set
  operationalStatus: OK
  poweredOn: true
  provisioning:
    ID: ""
    bootMode: UEFI
    customDeploy:
      method: install_coreos
    state: provisioned
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: w1
  namespace: openshift-machine-api
spec:
  architecture: x86_64
  automatedCleaningMode: metadata
  bmc:
    address: redfish-virtualmedia://127.0.0.1/redfish/v1/Systems/2
    credentialsName: w1-bmc-secret
  bootMACAddress: 52:54:00:ab:00:02
  bootMode: UEFI
  hardwareProfile: unknown
  online: true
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
    machine.openshift.io/cluster-api-machine-role: worker
    machine.openshift.io/cluster-api-machine-type: worker
  name: demo-x7k2p-worker-w0
  namespace: openshift-machine-api
spec:
  providerSpec:
    value:
      apiVersion: baremetal.cluster.k8s.io/v1alpha1
      customDeploy:
        method: install_coreos
      hostSelector:
        matchLabels:
          metalstrap/matches-no-host: "true"
      kind: BareMetalMachineProviderSpec
      userData:
        name: worker-user-data-managed
---
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  annotations:
    metalstrap/installed-workers: "1"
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
---
apiVersion: metal3.io/v1alpha1
kind: Provisioning
metadata:
  name: provisioning-configuration
spec:
  provisioningNetwork: Disabled
  watchAllNamespaces: false
