package catalog

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// PublicSchema holds every stream and view.
const PublicSchema = "public"

// Catalog is the objects by name. It is safe for concurrent use, but its changes take turns.
type Catalog struct {
	environment connectors.Environment

	mu     sync.RWMutex
	byName map[string]*Object
	nextID checkpoint.ID
}

// Objects returns every object, each after those that it reads.
func (c *Catalog) Objects() []*Object {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.SortedFunc(maps.Values(c.byName), func(a, b *Object) int { return cmp.Compare(a.ID, b.ID) })
}

// Lookup returns the named object, or nil.
func (c *Catalog) Lookup(name string) *Object {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byName[name]
}

// CheckSchema refuses every schema but the public one, which may be left empty.
func CheckSchema(schema string) error {
	if schema == "" || schema == PublicSchema {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", schema)
}

// Find returns the named object, or an error that suggests another name.
func (c *Catalog) Find(schema, name string) (*Object, error) {
	if CheckSchema(schema) != nil {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", schema+"."+name)
	}
	if object := c.Lookup(name); object != nil {
		return object, nil
	}
	var names []string
	for _, object := range c.Objects() {
		names = append(names, object.Name)
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name).Suggesting(name, names)
}

// FindView is Find for a materialized view.
func (c *Catalog) FindView(schema, name string) (*Object, error) {
	return c.findKind(schema, name, true)
}

// FindStream is Find for a stream.
func (c *Catalog) FindStream(schema, name string) (*Object, error) {
	return c.findKind(schema, name, false)
}

func (c *Catalog) findKind(schema, name string, view bool) (*Object, error) {
	object, err := c.Find(schema, name)
	if err == nil && (object.View != nil) != view {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is a %s, not a %s", name, object.Kind(), KindName(view))
	}
	return object, err
}

// Relation implements planner.Catalog.
func (c *Catalog) Relation(schema, name string) (*planner.Relation, error) {
	object, err := c.Find(schema, name)
	if err != nil {
		return nil, err
	}
	return object.Relation, nil
}

// Function implements planner.Catalog. No stored definition reads a table function.
func (c *Catalog) Function(_ *scalar.Env, name string, _ []planner.Argument) (*planner.Relation, error) {
	return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", name)
}

// Dependants returns the views that read any of the objects, directly or not, and are not among them.
func (c *Catalog) Dependants(objects []*Object) (dependants []*Object) {
	for _, other := range c.Objects() {
		if other.View != nil && !slices.Contains(objects, other) &&
			(slices.Contains(objects, other.View.Input) || slices.Contains(dependants, other.View.Input)) {
			dependants = append(dependants, other)
		}
	}
	return dependants
}

// Publish makes an object, whose Store has been committed, visible by name.
func (c *Catalog) Publish(object *Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byName[object.Name] = object
}

// Withdraw forgets objects whose Erase has been committed.
func (c *Catalog) Withdraw(objects []*Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, object := range objects {
		delete(c.byName, object.Name)
	}
}
