#!/bin/bash
# Packs the PXE files in $LIVE into $OUT/live.iso, laid out as CoreOS's is.
# It boots by BIOS or UEFI from a CD, and by BIOS from a disk.
set -euo pipefail

tree=$OUT/tree
label=guest-live
# CPU flaws don't matter in an emulator, and working around them is slow there.
arguments="coreos.liveiso=$label ignition.firstboot ignition.platform.id=$PLATFORM console=ttyS0 quiet mitigations=off"
area_size=1024

# argument_area FILE BEFORE AFTER writes a boot loader's config, and prints its
# entry for kargs.json.
argument_area() {
	{
		printf '%s%s\n' "$2" "$arguments"
		head -c $((area_size - ${#arguments} - 1)) /dev/zero | tr '\0' '#'
		printf '\n%s\n' "$3"
	} >"$tree/$1"
	printf '{"path": "%s", "offset": %d, "pad": "#", "end": "\\n"}' "$1" "${#2}"
}

add_uefi_loader() {
	printf '%s\n' "search --label $label --set root" 'configfile /EFI/redhat/grub.cfg' >"$OUT/early.cfg"
	grub-mkimage -O x86_64-efi -p /EFI/redhat -c "$OUT/early.cfg" -o "$OUT/BOOTX64.EFI" \
		iso9660 search configfile normal linux boot efi_gop
	mformat -C -f 1440 -i "$tree/images/efiboot.img"
	mmd -i "$tree/images/efiboot.img" ::EFI ::EFI/BOOT
	mcopy -i "$tree/images/efiboot.img" "$OUT/BOOTX64.EFI" ::EFI/BOOT
	rm "$OUT"/{early.cfg,BOOTX64.EFI}
}

mkdir -p "$tree"/{coreos,images/pxeboot,isolinux,EFI/redhat}
ln "$LIVE"/{vmlinuz,initrd.img,rootfs.img} "$tree/images/pxeboot"
truncate -s 256K "$tree/images/ignition.img"
echo '{"file": "images/ignition.img"}' >"$tree/coreos/igninfo.json"
echo '{"live-initrd-network": true}' >"$tree/coreos/features.json"
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$tree/isolinux"
add_uefi_loader

bios=$(argument_area isolinux/isolinux.cfg "default live
label live
kernel /images/pxeboot/vmlinuz
append initrd=/images/pxeboot/initrd.img,/images/ignition.img " "")
uefi=$(argument_area EFI/redhat/grub.cfg "linux /images/pxeboot/vmlinuz " \
	"initrd /images/pxeboot/initrd.img /images/ignition.img
boot")
echo "{\"default\": \"$arguments\", \"size\": $area_size, \"files\": [$uefi, $bios]}" >"$tree/coreos/kargs.json"

xorriso -as mkisofs -quiet -o "$OUT/live.iso" -volid "$label" -rational-rock -joliet \
	-isohybrid-mbr /usr/lib/ISOLINUX/isohdpfx.bin -eltorito-catalog isolinux/boot.cat \
	-eltorito-boot isolinux/isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table \
	-eltorito-alt-boot -e images/efiboot.img -no-emul-boot "$tree"
rm -r "$tree"
