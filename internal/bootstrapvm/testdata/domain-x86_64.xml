<domain type="kvm">
  <name>demo-x7k2p-bootstrap</name>
  <uuid>3f2b8c1e-5a47-4d09-9c6e-7b1d20a4e8f3</uuid>
  <description>Made by &#39;metalstrap vm create&#39;. It knows which hosts are installed: remove it with &#39;metalstrap vm destroy&#39;.</description>
  <memory unit="MiB">6144</memory>
  <vcpu>4</vcpu>
  <sysinfo type="fwcfg">
    <entry name="opt/com.coreos/config" file="/var/lib/libvirt/openshift-images/demo-x7k2p-bootstrap-3f2b8c1e/config.ign"></entry>
  </sysinfo>
  <os>
    <type arch="x86_64" machine="q35">hvm</type>
  </os>
  <features>
    <acpi></acpi>
  </features>
  <cpu mode="host-passthrough"></cpu>
  <devices>
    <disk type="file" device="disk">
      <driver name="qemu" type="qcow2"></driver>
      <source file="/var/lib/libvirt/openshift-images/demo-x7k2p-bootstrap-3f2b8c1e/root.qcow2"></source>
      <target dev="vda" bus="virtio"></target>
      <boot order="1"></boot>
    </disk>
    <disk type="file" device="disk">
      <driver name="qemu" type="raw"></driver>
      <source file="/var/lib/libvirt/openshift-images/demo-x7k2p-bootstrap-3f2b8c1e/payload.iso"></source>
      <target dev="vdb" bus="virtio"></target>
      <readonly></readonly>
      <serial>metalstrap</serial>
    </disk>
    <interface type="bridge">
      <mac address="52:54:00:aa:00:01"></mac>
      <source bridge="baremetal"></source>
      <model type="virtio"></model>
    </interface>
    <interface type="bridge">
      <mac address="52:54:00:aa:00:02"></mac>
      <source bridge="provisioning"></source>
      <model type="virtio"></model>
    </interface>
    <serial type="pty">
      <log file="/var/log/libvirt/qemu/demo-x7k2p-bootstrap-console-3f2b8c1e/console.log" append="on"></log>
    </serial>
    <channel type="unix">
      <target type="virtio" name="org.qemu.guest_agent.0"></target>
    </channel>
    <rng model="virtio">
      <backend model="random">/dev/urandom</backend>
    </rng>
  </devices>
</domain>
