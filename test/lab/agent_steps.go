package lab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"time"
)

// parameters are the parts of a command's parameters that the agent uses.
type parameters struct {
	Step object
	Node struct {
		AutomatedClean *bool `json:"automated_clean"`
		Properties     struct {
			RootDevice object `json:"root_device"`
		}
		InstanceInfo struct {
			RootDevice  object `json:"root_device"`
			ConfigDrive any    `json:"configdrive"`
		} `json:"instance_info"`
	}
}

func (p parameters) stepName() string {
	name, _ := p.Step["step"].(string)
	return name
}

type work func(context.Context, parameters) (object, error)

func (a *agent) workFor(command string) (_ work, async bool) {
	switch command {
	case "deploy.get_deploy_steps":
		return offer("deploy_steps", step("install_coreos", 0), step("erase_devices_metadata", 0)), false
	case "clean.get_clean_steps":
		return offer("clean_steps", step("erase_devices", 10), step("erase_devices_metadata", 99)), false
	case "deploy.execute_deploy_step":
		return a.execute("deploy"), true
	case "clean.execute_clean_step":
		return a.execute("clean"), true
	case "log.collect_system_logs":
		return a.collectLogs, false
	case "standby.sync":
		return func(context.Context, parameters) (object, error) { return nil, nil }, false
	case "standby.power_off":
		return a.powerOff, true
	}
	return nil, false
}

func step(name string, priority int) object {
	return object{
		"step": name, "interface": "deploy", "priority": priority,
		"reboot_requested": false, "abortable": true, "argsinfo": object{},
	}
}

func offer(kind string, steps ...object) work {
	return func(context.Context, parameters) (object, error) {
		const manager = "LabHardwareManager"
		return object{kind: object{manager: steps}, "hardware_manager_version": object{manager: "1"}}, nil
	}
}

func (a *agent) execute(kind string) work {
	return func(ctx context.Context, p parameters) (_ object, err error) {
		switch p.stepName() {
		case "install_coreos":
			err = a.install(ctx, p)
		case "erase_devices", "erase_devices_metadata":
			a.eraseDisks(ctx)
		default:
			err = fmt.Errorf("no hardware manager has the step %q", p.stepName())
		}
		return object{kind + "_result": nil, kind + "_step": p.Step}, err
	}
}

// eraseDisks passes over the members of a software RAID, as the real agent does.
func (a *agent) eraseDisks(ctx context.Context) {
	for i := range a.server.Spec.Disks {
		if !a.server.contents(i).RAIDMember {
			a.server.whilePowered(ctx, func(h *History) { h.write(DiskWrite{Disk: i, Kind: Wipe}) })
		}
	}
}

func (a *agent) powerOff(ctx context.Context, _ parameters) (object, error) {
	if pause(ctx, 100*time.Millisecond) { // the reply goes out first
		a.server.cutPower()
	}
	return nil, nil
}

func (a *agent) collectLogs(context.Context, parameters) (object, error) {
	var journal, archive bytes.Buffer
	for _, event := range a.server.History().Events {
		fmt.Fprintln(&journal, event.Time.Format(time.StampMilli), event.Text)
	}
	packer := gzip.NewWriter(&archive)
	files := tar.NewWriter(packer)
	err := files.WriteHeader(&tar.Header{Name: "journal", Mode: 0o644, Size: int64(journal.Len())})
	if err == nil {
		_, err = files.Write(journal.Bytes())
	}
	err = errors.Join(err, files.Close(), packer.Close())
	return object{"system_logs": archive.Bytes()}, err
}
