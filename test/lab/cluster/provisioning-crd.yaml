# A stand-in for cluster-baremetal-operator's CRD, which no Go module of ours carries.
# It has the fields that the installer sets, and two rules of that operator's webhook.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisionings.metal3.io
spec:
  group: metal3.io
  scope: Cluster
  names: {kind: Provisioning, listKind: ProvisioningList, plural: provisionings, singular: provisioning}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.provisioningNetworkGateway) || self.provisioningNetwork == 'Managed'"
                  message: a gateway needs a Managed provisioning network
              properties:
                provisioningNetwork: {type: string, enum: [Managed, Unmanaged, Disabled]}
                provisioningInterface: {type: string}
                provisioningIP: {type: string}
                provisioningNetworkCIDR: {type: string}
                provisioningDHCPRange: {type: string}
                provisioningNetworkGateway: {type: string}
                provisioningOSDownloadURL: {type: string, pattern: '^$|\.qcow2\.(gz|xz)(\?|$)'}
                provisioningMacAddresses: {type: array, items: {type: string}}
                additionalNTPServers: {type: array, items: {type: string}}
                watchAllNamespaces: {type: boolean}
