package redfish

import (
	"encoding/xml"
	"net/http"
	"strings"
)

func (b *BMC) importPath() string {
	return b.managerPath() + "/Actions/Oem/EID_674_Manager.ImportSystemConfiguration"
}

func (b *BMC) jobServicePath() string { return b.managerPath() + "/Oem/Dell/DellJobService" }

const importTaskPath = root + "/TaskService/Tasks/JID_1"

// addDellExtension adds to the manager what sushy's extension for Dell looks for.
func (b *BMC) addDellExtension(manager object) {
	manager["Oem"] = object{"Dell": object{"DelliDRACCard": object{"IPMIVersion": "2.0"}}}
	manager["Links"].(object)["Oem"] = object{"Dell": object{"DellJobService": link(b.jobServicePath())}}
	manager["Actions"] = object{"Oem": object{
		"#OemManager.v1_4_0.OemManager#OemManager.ImportSystemConfiguration": object{"target": b.importPath()},
	}}
}

func (b *BMC) serveDellExtension(t tree) {
	deleteJobs := b.jobServicePath() + "/Actions/DellJobService.DeleteJobQueue"
	t.put(b.jobServicePath(), "DellJobService", object{
		"Actions": object{"#DellJobService.DeleteJobQueue": object{"target": deleteJobs}},
	})
	t.HandleFunc("POST "+deleteJobs, func(w http.ResponseWriter, _ *http.Request) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.pendingJob = false
		reply(w, http.StatusOK, object{})
	})
	t.HandleFunc("POST "+b.importPath(), b.importConfiguration)
	t.put(importTaskPath, "Task", object{"TaskState": "Completed", "TaskStatus": "OK"})
}

// HasPendingJob says whether the job of Options.PendingJob is still in the queue.
func (b *BMC) HasPendingJob() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pendingJob
}

// importConfiguration takes a server configuration profile, of which it knows only the first boot device.
func (b *BMC) importConfiguration(w http.ResponseWriter, r *http.Request) {
	var request struct{ ImportBuffer string }
	if !decode(w, r, &request) {
		return
	}
	if b.HasPendingJob() {
		refuseWith(w, http.StatusBadRequest, "IDRAC.2.8.LC068", "Pending configuration values exist.")
		return
	}
	var profile struct {
		Attributes []struct {
			Name  string `xml:",attr"`
			Value string `xml:",chardata"`
		} `xml:"Component>Attribute"`
	}
	if err := xml.Unmarshal([]byte(request.ImportBuffer), &profile); err != nil {
		refuse(w, http.StatusBadRequest, "The profile is not XML: "+err.Error())
		return
	}
	values := map[string]string{}
	for _, attribute := range profile.Attributes {
		values[attribute.Name] = strings.TrimSpace(attribute.Value)
	}
	if values["ServerBoot.1#FirstBootDevice"] == "VCD-DVD" {
		b.SetBootDevice(CD, values["ServerBoot.1#BootOnce"] != "Enabled")
	}
	w.Header().Set("Location", importTaskPath)
	w.WriteHeader(http.StatusAccepted)
}
