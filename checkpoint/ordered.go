package checkpoint

import (
	"errors"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// orderedFS syncs a folder before and after one of Pebble's marker files is created in it.
//
// Pebble creates a MANIFEST, then a marker that names it, then removes the old marker, and syncs the
// folder only at the end. A file system need not keep those in order through a power loss.
type orderedFS struct{ vfs.FS }

func (o orderedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !strings.HasPrefix(o.PathBase(name), "marker.") {
		return o.FS.Create(name, category)
	}
	if err := syncFolder(o.FS, o.PathDir(name)); err != nil {
		return nil, err
	}
	file, err := o.FS.Create(name, category)
	if err != nil {
		return nil, err
	}
	if err := syncFolder(o.FS, o.PathDir(name)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
