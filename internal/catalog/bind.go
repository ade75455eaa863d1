package catalog

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/connectors/file"
	"github.com/streamdb/streamdb/connectors/rate"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/options"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/state"
)

const (
	defaultHistoryBatches = 100
	defaultHistoryTime    = 24 * time.Hour
	defaultFutureSkew     = 5 * time.Minute
	// A time without a zone may be a local one, up to a day ahead of UTC.
	defaultZonelessSkew = 24 * time.Hour
)

var sources = map[string]func(connectors.Environment, connectors.Definition, *options.Reader) (connectors.Source, error){
	"file": file.New,
	"rate": rate.New,
}

// laterSources belong to the language, but not to this version.
var laterSources = []string{"delta", "kafka", "kinesis"}

// Origin is the circumstances of a CREATE, which are stored so that it always means the same.
type Origin struct {
	// Zone is the value of the TimeZone setting.
	Zone string
	// Created is in microseconds since 1970.
	Created int64
}

// Bind makes the object that a CREATE statement defines. It has no ID until it is added.
func (c *Catalog) Bind(statement *parser.Statement, origin Origin, relations planner.Catalog) (*Object, error) {
	zone, err := datetime.LoadZone(origin.Zone)
	if err != nil {
		return nil, err
	}
	env := &scalar.Env{Zone: zone, Stored: true}
	object := &Object{sql: statement.Text, zone: origin.Zone, created: origin.Created}
	switch create := statement.Node.(type) {
	case *parser.CreateStream:
		err = c.bindStream(object, env, create)
	case *parser.CreateView:
		err = bindView(object, env, create, relations)
	default:
		err = sqlerr.New(sqlerr.DataCorrupted, "%s defines no stream or view", statement.Command())
	}
	if err != nil {
		return nil, err
	}
	object.Incremental, object.Source = true, object
	return object, nil
}

func (c *Catalog) bindStream(object *Object, env *scalar.Env, create *parser.CreateStream) error {
	plan, err := planner.Stream(env, create)
	if err != nil {
		return err
	}
	opts := options.NewReader(create.Options)
	opts.Refuse("retention", "idle_timeout", "advance_when_idle")
	object.Stream = &Stream{StreamPlan: plan, StopOnError: stopsOnError(opts, false), MaxFutureSkew: defaultFutureSkew}
	object.Relation = &planner.Relation{Name: create.Name.Name, Columns: plan.Columns, AppendOnly: true}
	if plan.TimeColumn >= 0 {
		object.Times = make([]planner.TimeRole, len(plan.Columns))
		object.Times[plan.TimeColumn] = planner.EventTime
		if plan.Columns[plan.TimeColumn].Type.Kind == types.KindTimestamp {
			object.Stream.MaxFutureSkew = defaultZonelessSkew
		}
	}
	object.Stream.MaxFutureSkew = duration(opts, "max_future_skew", object.Stream.MaxFutureSkew)
	if connector, ok := opts.Lookup("connector"); ok {
		if object.Stream.Source, err = c.bindSource(object, create, connector, opts); err != nil {
			return err
		}
	} else if path, ok := opts.Lookup("path"); ok {
		return sqlerr.New(sqlerr.InvalidParameterValue, `option "path" needs a connector`).
			WithHint("Add connector = 'file'.").At(path.Location)
	}
	return opts.Finish()
}

func (c *Catalog) bindSource(object *Object, create *parser.CreateStream, connector options.Option, opts *options.Reader) (connectors.Source, error) {
	if slices.Contains(laterSources, strings.ToLower(connector.Value)) {
		return nil, sqlerr.Unsupported("connector %q", connector.Value).At(connector.Location)
	}
	open := sources[opts.Choice("connector", "", slices.Sorted(maps.Keys(sources))...)]
	if open == nil {
		return nil, opts.Finish()
	}
	definition := connectors.Definition{Created: object.created}
	for i, column := range object.Columns {
		if create.Columns[i].Default != nil {
			return nil, sqlerr.Unsupported("DEFAULT in a stream with a connector").
				WithHint("Use a generated column with coalesce().").At(create.Columns[i].Location)
		}
		if object.Stream.Generated[i] == nil {
			definition.Columns = append(definition.Columns, column)
		}
	}
	return open(c.environment, definition, opts)
}

func bindView(object *Object, env *scalar.Env, create *parser.CreateView, relations planner.Catalog) error {
	plan, err := planner.View(env, relations, create)
	if err != nil {
		return err
	}
	input, _ := plan.Inputs[0].Relation.Source.(*Object)
	opts := options.NewReader(create.Options)
	opts.Refuse("retention", "snapshot_every")
	if trigger, ok := opts.Lookup("trigger"); ok && !strings.EqualFold(trigger.Value, "continuous") {
		return sqlerr.Unsupported("a trigger other than 'continuous'").At(trigger.Location)
	}
	object.View = &View{
		Plan: plan, Input: input,
		Partitions:     int(opts.Int("partitions", int64(state.DefaultPartitions()), 1, state.KeyGroups)),
		StopOnError:    stopsOnError(opts, input.Stream != nil && input.Stream.StopOnError),
		HistoryBatches: opts.Int("history_batches", defaultHistoryBatches, 1, math.MaxInt32),
		HistoryTime:    duration(opts, "history_time", defaultHistoryTime),
	}
	for _, declaration := range operators.Stores(plan.Root) {
		object.View.Stores = append(object.View.Stores, Store{StoreDeclaration: declaration})
	}
	object.Relation = &planner.Relation{
		Name: create.Name.Name, Columns: plan.Root.Columns(), AppendOnly: plan.AppendOnly, Key: plan.Key, Times: plan.Times,
	}
	return opts.Finish()
}

func stopsOnError(opts *options.Reader, fallback bool) bool {
	choice := opts.Choice("on_error", "", "reject", "stop")
	return choice == "stop" || choice == "" && fallback
}

func duration(opts *options.Reader, name string, fallback time.Duration) time.Duration {
	option, ok := opts.Lookup(name)
	if !ok {
		return fallback
	}
	value, err := datetime.ParseDuration(option.Value)
	if err != nil {
		opts.Invalid(option, "Give a length of time, such as '10 minutes'.")
	}
	return value
}
