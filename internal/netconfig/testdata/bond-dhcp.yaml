interfaces:
- name: bond0
  type: bond
  wait-ip: ipv4+ipv6
  link-aggregation:
    mode: active-backup
    options: {miimon: '140', primary: enp5s0}
    port: [enp5s0, enp6s0]
  ipv4: {enabled: true, dhcp: true, auto-dns: false, auto-gateway: true, auto-routes: true, dhcp-client-id: iaid+duid}
  ipv6: {enabled: true, dhcp: true, autoconf: true, dhcp-duid: uuid, auto-route-metric: 48}
dns-resolver:
  config:
    server: [192.0.2.53]
