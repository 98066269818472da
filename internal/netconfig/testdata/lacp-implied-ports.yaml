interfaces:
- name: bond-uplink
  type: bond
  state: up
  mtu: 9000
  lldp: {enabled: true}
  link-aggregation:
    mode: 802.3ad
    options: {lacp_rate: fast, xmit_hash_policy: layer3+4, miimon: 100, all_slaves_active: delivered}
    port: [eno1, eno2]
  ipv4:
    enabled: true
    dhcp: false
    address:
    - {ip: 192.0.2.22, prefix-length: 24}
  ipv6: {enabled: false}
routes:
  config:
  - {destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: bond-uplink}
