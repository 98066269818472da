interfaces:
- name: enp1s0
  type: ethernet
  mac-address: 52:54:00:12:34:56
  mtu: 1500
  ethernet: {auto-negotiation: false, speed: 1000, duplex: full}
- name: enp1s0.310
  type: vlan
  vlan: {base-iface: enp1s0, id: 310}
  ipv4:
    enabled: true
    address:
    - {ip: 192.0.2.23, prefix-length: 24}
- name: enp9s0
  type: ethernet
  state: down
