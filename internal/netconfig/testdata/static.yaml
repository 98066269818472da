interfaces:
- name: ens3f0
  type: ethernet
  state: up
  mtu: 1500
  ipv4:
    enabled: true
    address:
    - {ip: 192.0.2.21, prefix-length: 24}
  ipv6:
    enabled: true
    dhcp: false
    address:
    - {ip: "2001:db8:1::21", prefix-length: 64}
dns-resolver:
  config:
    search: [rack.example.com, example.com]
    server: ["2001:db8:1::53", 192.0.2.53, 192.0.2.54]
    options: [rotate, "timeout:2"]
routes:
  config:
  - {destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: ens3f0, table-id: 254}
  - {destination: 198.51.100.0/24, next-hop-interface: ens3f0, metric: 50}
  - {destination: "::/0", next-hop-address: "fe80::1", next-hop-interface: ens3f0}
