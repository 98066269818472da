interfaces:
- name: left
  type: ethernet
  identifier: mac-address
  mac-address: 52-54-00-AA-BB-01
  mtu: 9000
- name: right
  type: ethernet
  identifier: mac-address
  mtu: 9000
  mac-address: 52:54:00:AA:BB:02
  profile-name: 'uplink [b]; a\b = c'
- name: bond0
  type: bond
  mtu: 9000
  copy-mac-from: left
  link-aggregation:
    mode: active-backup
    options: {arp_interval: 500, arp_ip_target: "192.0.2.1, 192.0.2.2"}
    port: [left, right]
- name: bond0.20
  type: vlan
  vlan: {base-iface: bond0, id: 20}
- name: br0
  type: linux-bridge
  bridge:
    options:
      stp: {enabled: false}
    port:
    - {name: bond0.20, stp-path-cost: 10}
  ipv6: {enabled: true, dhcp: true, autoconf: false}
