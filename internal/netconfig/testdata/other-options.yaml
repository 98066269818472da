interfaces:
- name: eno1
  mac-address: 52:54:00:00:00:09
  permanent-mac-address: 52:54:00:00:00:01
  controller: bond0
  min-mtu: 68
  ipv4: {enabled: false}
  ipv6: {enabled: false}
- name: bond0
  mac-address: 52:54:00:00:00:09
  accept-all-mac-addresses: true
  link-aggregation:
    mode: 4
    options:
      miimon: 100
      updelay: 200
      downdelay: 200
      use_carrier: true
      ad_select: bandwidth
      ad_actor_sys_prio: 100
      ad_actor_system: 02:00:00:00:00:01
      ad_user_port_key: 3
      min_links: 1
      num_grat_arp: 2
      resend_igmp: 2
  ipv4:
    enabled: yes
    dhcp: yes
    auto-route-table-id: 100
    dhcp-send-hostname: false
    dhcp-custom-hostname: m0
    address:
    - {ip: 192.0.2.24, prefix-length: "24"}
  ipv6: {enabled: true, addr-gen-mode: stable-privacy}
- name: outer
  vlan: {base-iface: bond0, id: 4094}
  ipv6: {enabled: true, dhcp: true, autoconf: true, dhcp-duid: "00:03:00:01:52:54:00:00:00:01"}
- name: br1
  bridge:
    options:
      mac-ageing-time: 60
      multicast-snooping: false
      stp: {forward-delay: 4, hello-time: 1, max-age: 10, priority: 4096}
    port:
    - {name: eno2, stp-hairpin-mode: true, stp-priority: 1}
- {name: old0, state: absent}
routes:
  config:
  - {destination: "2001:db8:9::/48", next-hop-interface: outer, metric: 10, table-id: 200}
  - {destination: 198.51.100.7, next-hop-address: 192.0.2.1, next-hop-interface: bond0, metric: -1}
