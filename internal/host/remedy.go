package host

// Remedy is a retry with flags that only a person may choose.
type Remedy struct {
	// When says in which case it is right, as in "If it runs the installed CoreOS".
	When string `json:"when"`
	// Flags follow the host's name, as in "--wipe", "S1".
	Flags []string `json:"flags"`
}

// Remedies lists the ways out for a blocked host, where a plain retry is not enough.
func (r Record) Remedies() []Remedy {
	switch {
	case r.Blocked == "":
		return nil
	case r.Uncertain:
		return []Remedy{
			{When: "If it runs the installed CoreOS", Flags: []string{"--installed"}},
			{When: "If it doesn't, and is to be installed again", Flags: []string{"--reinstall"}},
		}
	case r.Cause == CausePoweredOn:
		return []Remedy{
			{When: "Once you have powered it off"},
			{When: "If it may be restarted and overwritten", Flags: []string{"--take-over"}},
		}
	case r.BlockedHints != nil && len(r.flagsToWipeOldSystems()) > 0:
		return []Remedy{{When: "If the old system may be erased", Flags: r.flagsToWipeOldSystems()}}
	default:
		return nil
	}
}

func (r Record) flagsToWipeOldSystems() (flags []string) {
	if r.Probe == nil || r.Target == nil {
		return nil
	}
	target, _ := r.Probe.Disk(r.Target.Disk.Name)
	for _, disk := range r.Probe.Disks {
		isFirstPath := r.Probe.Paths(disk)[0] == disk.Name
		if (disk.HasBootLabel || disk.HasBootMirror) && isFirstPath && !disk.SameAs(target) {
			flags = append(flags, "--wipe", r.Probe.Identify(disk))
		}
	}
	return flags
}
