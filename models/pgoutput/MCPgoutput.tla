----------------------------- MODULE MCPgoutput -----------------------------
(***************************************************************************)
(* The tables, publications and statements that the configs choose from,   *)
(* and their witnesses and twins.  There is one tree of partitions,        *)
(* whose leaf has a column order of its own and lies in another schema:    *)
(*                                                                         *)
(*   shop.sales (id, qty, total, next)  >  shop.europe  >  depot.north     *)
(*                                                                         *)
(* `total` is a stored generated column and `next` a virtual one.  The     *)
(* root and the leaf have a dropped column.  Filter n is "id = n".         *)
(***************************************************************************)
EXTENDS PgoutputSession

Sales  == 1
Europe == 2
North  == 3

Shop  == 1
Depot == 2

Id    == [name |-> "id", kind |-> "plain"]
Qty   == [name |-> "qty", kind |-> "plain"]
Total == [name |-> "total", kind |-> "stored"]
Later == [name |-> "next", kind |-> "virtual"]
Gone  == [name |-> "", kind |-> "dropped"]
Note  == [name |-> "note", kind |-> "plain"]

KeyIs(filter, tuple) == \E value \in Members(tuple) : value.key = filter

With(publications) ==
    [tables |-> <<[name |-> "sales", schema |-> Shop, parent |-> NoTable, partitioned |-> TRUE, columns |-> <<Id, Qty, Total, Gone, Later>>],
                  [name |-> "europe", schema |-> Shop, parent |-> Sales, partitioned |-> TRUE, columns |-> <<Id, Qty, Total, Later>>],
                  [name |-> "north", schema |-> Depot, parent |-> Europe, partitioned |-> FALSE, columns |-> <<Total, Qty, Id, Later, Gone>>]>>,
     schemas |-> <<"shop", "depot">>, publications |-> publications]

Entry(filter, columns) == [filter |-> filter, columns |-> columns]
Whole == Entry(NoFilter, NoList)

(* A publication, from what differs from CREATE PUBLICATION's defaults. *)
Pub(name, fields) ==
    fields @@ [name |-> name, actions |-> Actions, viaRoot |-> FALSE, generated |-> FALSE,
               allTables |-> FALSE, except |-> {}, schemas |-> {}, tables |-> NoEntries]

Table(rel, entry) == [tables |-> rel :> entry]
ViaRoot           == [viaRoot |-> TRUE]
Everything        == [allTables |-> TRUE]

Legal(catalogs)      == {cat \in catalogs : IsLegal(cat)}
Singles(forms)       == Legal({With(<<Pub("a", a)>>) : a \in forms})
Pairs(these, those)  == Legal({With(<<Pub("a", a), Pub("b", b)>>) : a \in these, b \in those})
Crossed(these, those) == {a @@ b : a \in these, b \in those}

Both == <<"a", "b">>

Change(action, rel, old, new) == [action |-> action, rel |-> rel, old |-> old, new |-> new, hasOrigin |-> FALSE]
Insert(key)   == Change("insert", North, NoKey, key)
Truncate(rel) == Change("truncate", rel, NoKey, NoKey)

OneInsert == {Insert(1)}

Plain      == [version |-> 1, streaming |-> "off", twoPhase |-> FALSE, origin |-> "any"]
PlainOnly  == {Plain}
NoCommands == {}

(* For the configs that try many catalogs: one change to an empty cache. *)
OneChange == Init /\ [][\E change \in Changes : SmallChange(change)]_vars

-----------------------------------------------------------------------------
(* Tables.cfg: every pair of ways to publish a part of the tree. *)
Scopes(filter) ==
    {Table(Sales, Whole), Table(Sales, Entry(filter, NoList)), Table(Europe, Entry(filter, NoList)),
     Table(North, Entry(filter, NoList)), [schemas |-> {Shop}], [schemas |-> {Depot}] @@ Table(North, Entry(filter, NoList)),
     Everything, [except |-> {Sales}] @@ Everything}

TablesCatalogs == Pairs(Crossed(Scopes(1), [viaRoot : BOOLEAN]), Crossed(Scopes(2), [viaRoot : BOOLEAN]))
TablesChanges  == {Insert(1), Insert(3), Truncate(Sales), Truncate(North)}

(* Filters.cfg: each change of a key, under filters for different actions. *)
Filtered(filter) ==
    Crossed({Table(North, Whole), Table(North, Entry(filter, NoList)), Table(Sales, Entry(filter, NoList)) @@ ViaRoot},
            [actions : {Actions, {"insert"}, {"update", "truncate"}}])

FiltersCatalogs == Pairs(Filtered(1), Filtered(2))
FiltersChanges ==
    {Insert(1), Insert(3), Change("delete", North, 2, NoKey), Truncate(North)}
        \cup {Change("update", North, keys[1], keys[2]) : keys \in {<<NoKey, 1>>, <<NoKey, 3>>, <<1, 2>>, <<1, 3>>, <<3, 1>>, <<3, 4>>}}

(* Columns.cfg: lists and generated columns, which may disagree. *)
Listed ==
    Crossed({Table(North, Whole), Table(North, Entry(1, {2, 3})), Table(North, Entry(NoFilter, {1, 2, 3})),
             Table(Sales, Whole) @@ ViaRoot, Table(Sales, Entry(NoFilter, {1, 3})) @@ ViaRoot},
            [generated : BOOLEAN])

ColumnsCatalogs == Singles(Listed) \cup Pairs(Listed, Listed)
ColumnsChanges  == {Change("update", North, 1, 2), Truncate(Sales)}

(* Ddl.cfg: all DDL, but for what RootDdl.cfg has. *)
DdlCatalogs ==
    Singles({Table(Sales, Whole), Table(Sales, Whole) @@ ViaRoot, [schemas |-> {Shop}] @@ ViaRoot, Everything,
             [name |-> "other"] @@ Table(North, Whole), [except |-> {Sales}] @@ Everything, [schemas |-> {Depot}]})

AddNote       == [does |-> "add column", rel |-> Sales, column |-> Note]
RenameDepot   == [does |-> "rename schema", schema |-> Depot, name |-> "store"]
NorthWithList == [does |-> "add table", pub |-> 1, rel |-> North, entry |-> Entry(NoFilter, {3})]

DdlCommands ==
    {AddNote, RenameDepot, NorthWithList,
     [does |-> "create publication", pub |-> 2, as |-> Pub("b", Everything)],
     [does |-> "add table", pub |-> 1, rel |-> Sales, entry |-> Entry(2, NoList)],
     [does |-> "rename table", rel |-> North, name |-> "arctic"],
     [does |-> "set schema", rel |-> North, schema |-> Shop],
     [does |-> "rename schema", schema |-> Shop, name |-> "mall"]}
    \cup [does : {"drop publication"}, pub : {1}]
    \cup [does : {"rename publication"}, pub : {1}, name : {"a", "other"}]
    \cup [does : {"set options"}, pub : {1}, options : [viaRoot : BOOLEAN]]
    \cup [does : {"set options"}, pub : {1}, options : [actions : {{"truncate"}}]]
    \cup [does : {"set options"}, pub : {1}, options : [generated : {TRUE}]]
    \cup [does : {"set all tables"}, pub : {1}, allTables : BOOLEAN]
    \cup [does : {"drop table"}, pub : {1}, rel : {Sales}]
    \cup [does : {"add schema", "drop schema"}, pub : {1}, schema : {Shop}]
    \cup [does : {"set parent"}, rel : {Europe}, parent : {NoTable, Sales}]

DdlChanges == {Insert(1), Truncate(Sales)}

(* RootDdl.cfg: a partitioned table gets another name or schema. *)
RootCatalogs == Singles({Table(Sales, Whole) @@ ViaRoot, [schemas |-> {Depot}], [schemas |-> {Shop}]})
RootCommands ==
    {[does |-> "rename table", rel |-> Sales, name |-> "orders"], [does |-> "set parent", rel |-> North, parent |-> Sales]}
        \cup [does : {"set schema"}, rel : {Sales}, schema : {Shop, Depot}]

(* Streaming.cfg: DDL of the large transaction's own, and beside it. *)
StreamingCatalogs == Singles({Table(North, Whole)})
StreamingCommands == {AddNote, RenameDepot, NorthWithList}
StreamingOptions  == {[Plain EXCEPT !.version = 4, !.streaming = "parallel", !.twoPhase = TRUE]}

(* Options.cfg: whatever a client may ask for, the server may refuse. *)
AllOptions ==
    [version : Wire!Versions, streaming : {"off", "on", "parallel"}, twoPhase : BOOLEAN, origin : {"any"}]
        \cup {[Plain EXCEPT !.origin = "none"]}
OptionsChanges == {Insert(1), [Insert(1) EXCEPT !.hasOrigin = TRUE]}

-----------------------------------------------------------------------------
(* Witnesses. *)
Wrote(type)    == \E message \in Members(plugin.out) : message.type = type
IsStep(action) == step.does = "change" /\ step.change.action = action
SentUnder(rel) == \E message \in Members(plugin.out) : message.type \in RowActions /\ message.rel = rel

SentAsRoot         == SentUnder(Sales)
SentAsMiddle       == SentUnder(Europe)
RowIsHeldBack      == IsStep("insert") /\ plugin.out = <<>>
TruncateIsHeldBack == IsStep("truncate") /\ plugin.out = <<>> /\ IsPublished(catalog, Names, North, "truncate")
UpdateBecameInsert == IsStep("update") /\ Wrote("insert")
UpdateBecameDelete == IsStep("update") /\ Wrote("delete")
ListsDisagree      == Wrote("error")
GeneratedIsSent    == /\ \E message \in Members(plugin.out) : message.type = "relation" /\ "total" \in Members(message.says.columns)
                      /\ \A relid \in DOMAIN plugin.cache : plugin.cache[relid].columns = NoList
SentInTwoStreams   == \E relid \in DOMAIN plugin.cache : Cardinality(plugin.cache[relid].streamed_txns) = 2
RelationIsSpared   == commands > 0 /\ Wrote("insert") /\ ~Wrote("relation")
RelationIsRenewed  == \E message \in Members(plugin.out) :
                          message.type = "relation" /\ message.rel \in DOMAIN client.atOnce /\ client.atOnce[message.rel] # message.says
ClientsDiffer      == North \in DOMAIN client.atCommit /\ client.atCommit[North] # client.atOnce[North]
SubxactIsAborted   == step.does = "rollback to savepoint"
StreamIsPrepared   == Wrote("stream_prepare")
AbortHasPosition   == \E message \in Members(plugin.out) : message.type = "stream_abort" /\ message.hasPosition
OriginIsHeldBack   == RowIsHeldBack /\ step.change.hasOrigin

(* A command that would change nothing cannot run, so no invariant would miss it. *)
(* Those that can change an EXCEPT list must run with one too.                     *)
Successors(cat) == {Run(cat, command).catalog : command \in {each \in Commands : CanRun(cat, each)}}
EachCommandRuns ==
    /\ commands = 0 /\ step = Idle /\ DOMAIN plugin.cache = {}
    /\ \E reached \in {Catalogs \cup UNION {Successors(cat) : cat \in Catalogs}} :
       \A command \in Commands :
           LET able == {cat \in reached : CanRun(cat, command)}
               pubs == {cat.publications[command.pub] : cat \in able}
           IN  /\ able # {}
               /\ command.does \in {"add table", "drop table"} /\ command.rel = Sales => {pub.allTables : pub \in pubs} = BOOLEAN
               /\ command.does = "set all tables" => \E pub \in pubs : pub.except # {}

(* The plugin and the contract read one catalog, so only this notices a command that is done in part. *)
CommandIsDone ==
    LET pub   == catalog.publications[step.pub]
        table == catalog.tables[step.rel]
    IN  CASE step.does = "create publication" -> step.pub \in DOMAIN catalog.publications /\ pub = step.as
          [] step.does = "drop publication"   -> step.pub \notin DOMAIN catalog.publications
          [] step.does = "set options"        -> \A name \in DOMAIN step.options : pub[name] = step.options[name]
          [] step.does = "set all tables"     -> pub.allTables = step.allTables /\ pub.except = {}
          [] step.does = "rename publication" -> pub.name = step.name
          [] step.does = "add table"          -> step.rel \in IF pub.allTables THEN pub.except ELSE DOMAIN pub.tables
          [] step.does = "drop table"         -> step.rel \notin DOMAIN pub.tables \cup pub.except
          [] step.does = "add schema"         -> step.schema \in pub.schemas
          [] step.does = "drop schema"        -> step.schema \notin pub.schemas
          [] step.does = "rename table"       -> table.name = step.name
          [] step.does = "set schema"         -> table.schema = step.schema
          [] step.does = "rename schema"      -> catalog.schemas[step.schema] = step.name
          [] step.does = "set parent"         -> table.parent = step.parent
          [] step.does = "add column"         -> "xid" \in DOMAIN step \/ Last(table.columns) = step.column
          [] OTHER                            -> TRUE

-----------------------------------------------------------------------------
(* Faults that PostgreSQL had, each to stand in for an operator of the specs. *)

(* get_rel_sync_entry_Track, before c91f71b9dc and before 5a07966225. *)
LastAncestorWins(found, pub, level) ==
    [found EXCEPT !.level = IF level > 0 THEN level ELSE @, !.rel_publications = Append(@, pub)]
EveryPublicationDecides(found, pub, level) ==
    [found EXCEPT !.level = Max(@, level), !.rel_publications = Append(@, pub)]

(* get_rel_sync_entry_Reset, before 40ab64c1ec. *)
KeepActions(entry, relid) == [NewEntry(relid) EXCEPT !.pubactions = entry.pubactions]

(* rel_sync_cache_publication_cb for pg_namespace, before cd4b2334db. *)
NoCallback(p) == p

(* rel_sync_cache_relation_cb, before 7f481b8d38.  Until 18, clients were  *)
(* spared this and the next, as DDL on a publication emptied the cache.    *)
IgnoreFlush(p, relid) ==
    IF relid \in DOMAIN p.cache THEN [p EXCEPT !.cache[relid].replicate_valid = FALSE] ELSE p

(* RemovePublicationRelById, before 4548c76738. *)
SparePartitions(cat, oid, rel) ==
    Done([cat EXCEPT !.publications[oid].tables = Without(@, {rel}), !.publications[oid].except = @ \ {rel}], Relcache({rel}))

(* Distributed, before 4909b38af0. *)
DistributeNothing(txns, invals) == txns

(* pgoutput_startup, before 54ccfd6586. *)
KeepOriginFilter(before, names, options) ==
    [publication_names |-> names, options |-> options, publish_no_origin |-> before.publish_no_origin \/ options.origin = "none",
     publications |-> <<>>, publications_valid |-> FALSE, cache |-> NoEntries, out |-> <<>>]

(* Seeded faults.  NoCallback is one too, for publication_invalidation_cb. *)
NeverTransform(entry, action, old, new) ==                      \* pgoutput_row_filter
    IF entry.exprstate[action] = {} \/ \E filter \in entry.exprstate[action] : KeyIs(filter, old \o new) THEN action ELSE "nothing"
NoAttrMap(cat, relid, entry)  == entry                          \* init_tuple_slot
NoCleanup(p, xid, is_commit)  == p                              \* cleanup_rel_sync_cache
SentToAnyone(entry, xid)      == entry.schema_sent \/ xid \in entry.streamed_txns    \* get_schema_sent_in_streamed_txn
SentInAnyStream(entry, xid)   == entry.streamed_txns # {}       \* get_schema_sent_in_streamed_txn
NoLists(cat, pub, relid)      == NoList                         \* check_and_fetch_column_list
NoGencols(cat, pubs, entry)   == entry                          \* check_and_init_gencol
NoExcept(cat, pub)            == [cat.publications[pub.oid] EXCEPT !.except = {}]    \* RowsOf
FlushNothing(cat, oid, all)   ==                                \* AlterPublicationAllFlags
    Done([cat EXCEPT !.publications[oid].allTables = all, !.publications[oid].except = {}], Syscache("PUBLICATIONOID"))
AcceptAll(options)            == TRUE                           \* pgoutput_startup_Accepts

(* The repair of ClassRowUpdated, and one that does not go far enough. *)
InvalidatePartitions(cat, rel) == Relcache(GetPubPartitionOptionRelations(cat, {rel}))
InvalidateChildren(cat, rel)   == Relcache({table \in DOMAIN cat.tables : rel \in {table, cat.tables[table].parent}})
=============================================================================
