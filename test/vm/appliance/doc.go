// Package appliance boots the bootstrap VM under a real libvirtd, and installs a simulated server from it.
package appliance
