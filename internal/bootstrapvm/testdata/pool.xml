<pool type="dir">
  <name>demo-x7k2p-bootstrap</name>
  <uuid>374ef978-502a-5034-ad82-c768c00bd3e8</uuid>
  <target>
    <path>/var/lib/libvirt/openshift-images/demo-x7k2p-bootstrap-3f2b8c1e</path>
    <permissions>
      <mode>0711</mode>
    </permissions>
  </target>
</pool>
