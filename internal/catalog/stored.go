package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

const server checkpoint.ID = 0

// definition is an object as it is stored. It is bound anew on every start.
type definition struct {
	SQL     string `json:"sql"`
	Zone    string `json:"zone"`
	Created int64  `json:"created"`
	// Partitions is stored because its default depends on the machine.
	Partitions int             `json:"partitions,omitempty"`
	Stores     []checkpoint.ID `json:"stores,omitempty"`
	// Layout is what the object's stored bytes mean. A start that derives another one is refused.
	Layout []string `json:"layout"`
}

// ColumnList spells columns as a CREATE statement does.
func ColumnList(columns []types.Column) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = column.Name + " " + column.Type.String()
	}
	return strings.Join(parts, ", ")
}

func (o *Object) layout() []string {
	lines := []string{"columns " + ColumnList(o.Columns)}
	if o.View == nil {
		return lines
	}
	switch {
	case o.AppendOnly:
		lines = append(lines, "result log")
	case o.Key == nil:
		lines = append(lines, "result copies")
	default:
		lines = append(lines, fmt.Sprint("result key ", o.Key))
	}
	lines = append(lines, fmt.Sprint("input ", o.View.Input.ID))
	for _, store := range o.View.Stores {
		s := store.Schema
		lines = append(lines, fmt.Sprintf("store %d %s key (%s) hashed %d time %d value (%s) %v",
			store.OperatorID, s.Name, ColumnList(s.Keys), s.Hashed, s.TimeKey, ColumnList(s.Values), s.Properties))
	}
	return lines
}

// Number gives a bound object and its stores their IDs.
func (c *Catalog) Number(object *Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	object.ID, c.nextID = c.nextID, c.nextID+1
	if object.View != nil {
		for i := range object.View.Stores {
			object.View.Stores[i].ID, c.nextID = c.nextID, c.nextID+1
		}
	}
}

// Store writes the definition of the object that was numbered last.
func (o *Object) Store(txn *checkpoint.Txn) error {
	stored := definition{SQL: o.sql, Zone: o.zone, Created: o.created, Stores: o.storeIDs(), Layout: o.layout()}
	if o.View != nil {
		stored.Partitions = o.View.Partitions
	}
	return errors.Join(
		txn.SetRecord(server.Numbered(checkpoint.SpaceCatalog, int64(o.ID)), stored),
		txn.SetRecord(server.Key(checkpoint.SpaceNextID), o.ID+checkpoint.ID(len(stored.Stores))+1))
}

// Erase removes the object's definition and all its data.
func (o *Object) Erase(txn *checkpoint.Txn) {
	txn.DropPrefix(server.Numbered(checkpoint.SpaceCatalog, int64(o.ID)))
	for _, id := range append(o.storeIDs(), o.ID) {
		txn.DropPrefix(id.Prefix())
	}
}

func (o *Object) storeIDs() (ids []checkpoint.ID) {
	if o.View != nil {
		for _, store := range o.View.Stores {
			ids = append(ids, store.ID)
		}
	}
	return ids
}

// Load binds every stored definition.
func Load(snapshot *checkpoint.Snapshot, environment connectors.Environment) (*Catalog, error) {
	c := &Catalog{environment: environment, byName: map[string]*Object{}, nextID: server + 1}
	next, err := checkpoint.GetRecord[checkpoint.ID](snapshot, server.Key(checkpoint.SpaceNextID))
	if err != nil || next == nil {
		return c, err
	}
	c.nextID = *next
	prefix := server.Key(checkpoint.SpaceCatalog)
	return c, checkpoint.EachRecord(snapshot, prefix, checkpoint.PrefixEnd(prefix), func(key []byte, stored *definition) (bool, error) {
		if err := c.restore(checkpoint.ID(checkpoint.NumberOf(key)), stored); err != nil {
			return false, fmt.Errorf("cannot open the stored definition %q: %w", stored.SQL, err)
		}
		return true, nil
	})
}

func (c *Catalog) restore(id checkpoint.ID, stored *definition) error {
	statements, err := parser.Parse(stored.SQL)
	if err != nil {
		return err
	}
	object, err := c.Bind(statements[0], Origin{Zone: stored.Zone, Created: stored.Created}, c)
	if err != nil {
		return err
	}
	if layout := object.layout(); !slices.Equal(layout, stored.Layout) {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "its data is stored as %q, but this streamdb would read it as %q", stored.Layout, layout)
	}
	if object.ID = id; object.View != nil {
		object.View.Partitions = stored.Partitions
		for i, store := range stored.Stores {
			object.View.Stores[i].ID = store
		}
	}
	c.Publish(object)
	return nil
}
