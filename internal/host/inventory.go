package host

// Inventory is the hardware that the agent found. It is stored in the journal.
type Inventory struct {
	Hostname     string   `json:"hostname,omitempty"`
	RAMMebibytes int      `json:"ramMebibytes,omitempty"`
	System       System   `json:"system"`
	Firmware     Firmware `json:"firmware"`
	CPU          CPU      `json:"cpu"`
	NICs         []NIC    `json:"nics"`
	Disks        []Disk   `json:"disks"`
}

// System is the server's make.
type System struct {
	Manufacturer string `json:"manufacturer,omitempty"`
	ProductName  string `json:"productName,omitempty"`
	SerialNumber string `json:"serialNumber,omitempty"`
}

// Firmware is the server's BIOS or UEFI.
type Firmware struct {
	Vendor  string `json:"vendor,omitempty"`
	Version string `json:"version,omitempty"`
	Date    string `json:"date,omitempty"`
}

// CPU sums up the server's processors.
type CPU struct {
	Architecture string   `json:"architecture,omitempty"`
	Model        string   `json:"model,omitempty"`
	Count        int      `json:"count,omitempty"`
	Flags        []string `json:"flags,omitempty"`
	Megahertz    float64  `json:"megahertz,omitempty"`
}

// NIC is one network interface. VLANs and bonds repeat the MAC of a port.
type NIC struct {
	Name string `json:"name"`
	// MAC is in lower case with colons.
	MAC        string `json:"mac"`
	IPv4       string `json:"ipv4,omitempty"`
	IPv6       string `json:"ipv6,omitempty"`
	Vendor     string `json:"vendor,omitempty"`
	Product    string `json:"product,omitempty"`
	PCIAddress string `json:"pciAddress,omitempty"`
	SpeedMbps  int    `json:"speedMbps,omitempty"`
	HasCarrier bool   `json:"hasCarrier"`
	PXE        bool   `json:"pxe,omitempty"`
}

// Disk is one block device.
type Disk struct {
	Name               string `json:"name"`
	ByPath             string `json:"byPath,omitempty"`
	SizeBytes          int64  `json:"sizeBytes"`
	Rotational         bool   `json:"rotational"`
	Vendor             string `json:"vendor,omitempty"`
	Model              string `json:"model,omitempty"`
	SerialNumber       string `json:"serialNumber,omitempty"`
	HCTL               string `json:"hctl,omitempty"`
	WWN                string `json:"wwn,omitempty"`
	WWNWithExtension   string `json:"wwnWithExtension,omitempty"`
	WWNVendorExtension string `json:"wwnVendorExtension,omitempty"`
	// OtherSerialNumbers are udev's forms of it, if the live system has told us.
	OtherSerialNumbers []string `json:"otherSerialNumbers,omitempty"`
	// Removable is set for a removable medium, and for any disk on USB.
	Removable bool `json:"removable,omitempty"`
	// Holds says in words what is on the disk, if the live system has told us.
	Holds []string `json:"holds,omitempty"`
}
