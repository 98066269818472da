package redfish

import (
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"strings"
)

type object = map[string]any

func link(path string) object { return object{"@odata.id": path} }

func healthy() object { return object{"State": "Enabled", "Health": "OK"} }

// resource adds the fields that every resource has.
func resource(at, kind string, fields object) object {
	fields = maps.Clone(fields)
	fields["@odata.id"], fields["Id"], fields["Name"] = at, path.Base(at), kind
	fields["@odata.type"] = "#" + kind + ".v1_0_0." + kind
	if strings.HasSuffix(kind, "Collection") {
		fields["@odata.type"] = "#" + kind + "." + kind
	}
	return fields
}

func collection(members []string) object {
	links := []object{}
	for _, member := range members {
		links = append(links, link(member))
	}
	return object{"Members": links, "Members@odata.count": len(links)}
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("OData-Version", "4.0")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, message string) {
	refuseWith(w, status, "Base.1.8.GeneralError", message)
}

// refuseWith puts the reason only among the details, as real BMCs do.
func refuseWith(w http.ResponseWriter, status int, code, message string) {
	reply(w, status, object{"error": object{
		"code":                  "Base.1.8.GeneralError",
		"message":               "A general error has occurred. See ExtendedInfo for more information.",
		"@Message.ExtendedInfo": []object{{"MessageId": code, "Message": message}},
	}})
}

func decode(w http.ResponseWriter, r *http.Request, into any) bool {
	err := json.NewDecoder(r.Body).Decode(into)
	if err != nil {
		refuse(w, http.StatusBadRequest, "Malformed JSON: "+err.Error())
	}
	return err == nil
}
