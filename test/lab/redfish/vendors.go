package redfish

// Vendor chooses whose firmware a BMC imitates: its paths, the places where it keeps things, and its quirks.
type Vendor string

// The vendors.
const (
	// Plain follows the standard, and has no quirks.
	Plain Vendor = ""
	// Dell is an iDRAC 9. It has eight sessions, the extension that idrac-virtualmedia uses, a volume for each plain
	// drive, and the server's serial number as its SKU.
	Dell Vendor = "dell"
	// HPE is an iLO 6. It refuses a wrong password with status 400, repeats the maker in the model, has a licence,
	// and tells the boot's progress as PostState.
	HPE Vendor = "hpe"
	// Lenovo is an XClarity Controller. Its virtual drives have no actions and take a PATCH, it overrides only one
	// boot, and it lists the server's USB link among the NICs.
	Lenovo Vendor = "lenovo"
	// Supermicro gives the USB link of every server SharedUSBMAC, boots the virtual CD only as UsbCd, offers to eject
	// only while an image is in, and keeps showing an image that was ejected.
	Supermicro Vendor = "supermicro"
	// NVIDIA is a GB200's. It lists a GPU board before the server, names the server only on its chassis, and knows
	// neither the NICs nor the boot mode. It takes a boot override only in the system's settings object.
	// Its CPU is an ARM.
	NVIDIA Vendor = "nvidia"
	// AMI is MegaRAC, which many makers use. It takes a boot override only whole and with If-Match, and an image only
	// with its TransferProtocolType.
	AMI Vendor = "ami"
)

// SharedUSBMAC is the MAC that every Supermicro server has on the USB link to its BMC.
const SharedUSBMAC = "be:3a:f2:b6:05:9f"

// shape holds the names that a vendor gives to things.
type shape struct {
	manufacturer, model      string
	bmcModel, firmware       string
	system, manager, chassis string
	floppy, cd               string
}

func (v Vendor) shape() shape {
	switch v {
	case Dell:
		const system = "System.Embedded.1"
		return shape{"Dell Inc.", "PowerEdge R650", "15G Monolithic", "7.10.30.00",
			system, "iDRAC.Embedded.1", system, "RemovableDisk", "1"}
	case HPE:
		return shape{"HPE", "HPE ProLiant DL360 Gen11", "iLO 6", "iLO 6 v1.60", "1", "1", "1", "1", "2"}
	case Lenovo:
		return shape{"Lenovo", "ThinkSystem SR650 V3", "Lenovo XClarity Controller", "ESX122E 3.10 2024-01-01",
			"1", "1", "1", "RDOC1", "EXT1"}
	case Supermicro:
		return shape{"Supermicro", "SYS-121H-TNR", "ASPEED", "01.02.03", "1", "1", "1", "Floppy1", "VirtualMedia1"}
	case NVIDIA:
		return shape{"NVIDIA", "GB200 NVL", "OpenBmc", "GB200Nvl-25.01-1", "System_0", "BMC_0", "BMC_0", "USB2", "USB1"}
	case AMI:
		return shape{"AMI", "Reference server", "MegaRAC", "13.01.00", "Self", "Self", "Self", "HD1", "CD1"}
	case Plain:
	}
	return shape{Manufacturer, "Simulated server", "Lab BMC", "7.10.30.00", "1", "1", "1", "Floppy", "CD"}
}
