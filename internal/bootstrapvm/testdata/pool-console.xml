<pool type="dir">
  <name>demo-x7k2p-bootstrap-console</name>
  <uuid>23af10e5-bf87-527d-98b2-b9ce59bb7879</uuid>
  <target>
    <path>/var/log/libvirt/qemu/demo-x7k2p-bootstrap-console-3f2b8c1e</path>
    <permissions>
      <mode>0711</mode>
    </permissions>
  </target>
</pool>
