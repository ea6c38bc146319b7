--------------------------- MODULE RecoveryThemes ---------------------------
(***************************************************************************)
(* The themes of each model. The data files in traces/recovery name them,  *)
(* and give their settings.                                                *)
(***************************************************************************)
EXTENDS Integers, Sequences, TLC

(* `groups` gives the operations that a word stands for, and `fixed` some of their parameters. *)
Theme(groups, opening, deck, closing) ==
    [groups |-> groups, fixed |-> <<>>, opening |-> opening, deck |-> deck, closing |-> closing]

Backup == <<"begin backup", "end backup", "catch up">>

Crashing == "stop" :> {"crash", "restart"} @@ "fail" :> {"crash", "crash and recover alone"}
            @@ "stop standby" :> {"crash standby", "restart standby"}
LosingPower == "stop" :> {"power loss", "power off"} @@ "fail" :> {"power loss"}
               @@ "stop standby" :> {"power loss of standby"}

-----------------------------------------------------------------------------
(* PreparedCargo *)
CargoGroups ==
    "rows" :> {"insert", "use savepoints"}
    @@ "table" :> {"lock table", "create table", "drop table", "rewrite table"}
    @@ "more" :> {"update row", "replace function", "advisory lock", "use savepoints"}
    @@ "prepare it" :> {"prepare", "prepare with origin", "prepare with bare origin"}
    @@ "finish it" :> {"finish", "finish with origin"}
    @@ "begin third" :> {"begin"} @@ "finish third" :> {"finish", "finish with origin"}
    @@ "commit third" :> {"finish", "finish with origin"} @@ "snapshot on standby" :> {"take snapshot"}
    @@ "end" :> {"commit", "rollback", "prepare"}
    @@ "misname" :> {"prepare twice", "prepare long name"}
    @@ "intrude" :> {"finish as stranger", "finish elsewhere", "finish unknown"}

Load    == <<"begin", "rows", "table", "lock row", "more", "more">>
Prepare == Load \o <<"prepare it">>
Renew   == <<"finish it">> \o Prepare
Both    == <<"look", "catch up", "look at standby", "knock at standby">>
Stalled == <<"finish too early", "checkpoint", "interrupt", "go on", "look">>
Settle  == <<"end", "end", "finish it", "finish it", "finish it", "checkpoint">> \o Both

(* An overflowed transaction can keep a standby shut, so it lasts for one phrase only. *)
Heavy   == <<"finish third", "begin third", "overflow", "table", "lock row", "prepare it">>
Lighten == <<"commit third", "checkpoint">>

CargoDeck ==
    << Heavy \o Renew \o <<"fail">> \o Both \o Lighten \o Both,
       Renew \o <<"checkpoint", "switch WAL", "stop", "vacuum">> \o Both,
       Renew \o <<"catch up", "stop standby">> \o Both,
       Renew \o <<"checkpoint", "catch up", "restartpoint", "finish it", "stop standby">> \o Both,
       Renew \o Heavy \o <<"restart", "burn xids", "catch up", "restartpoint", "stop standby">> \o Both
             \o <<"snapshot on standby", "take snapshot">> \o Lighten \o Both
             \o <<"read snapshot", "read snapshot">>,
       <<"finish it">> \o Load \o <<"look", "fail">> \o Both \o Settle \o Prepare \o Prepare,
       <<"finish third", "begin third", "use savepoints", "table", "prepare it", "finish third">> \o Both,
       <<"finish it", "finish it">> \o Load \o <<"overflow", "checkpoint", "catch up", "restartpoint", "stop standby">>
             \o Both \o <<"end", "begin", "overflow", "burn xids", "checkpoint">> \o Both
             \o <<"commit", "finish it", "finish it", "begin", "overflow", "checkpoint">> \o Both \o Settle \o Prepare,
       \* Only one xid is taken during this backup: 17 and 18 misname the state file of any later one.
       <<"finish it">> \o Load \o <<"begin backup", "prepare it", "finish it", "begin", "insert", "prepare it",
             "checkpoint", "finish it", "end backup">> \o Both,
       Renew \o Heavy \o <<"checkpoint", "finish it", "begin", "rows", "table", "catch up",
             "snapshot on standby", "promote", "look", "read snapshot">> \o Renew \o <<"look", "stop", "look">>
             \o Lighten \o Backup \o Both,
       <<"finish it">> \o Load \o <<"prepare and stall">> \o Stalled \o <<"finish and stall">> \o Stalled \o Prepare,
       <<"intrude", "finish it", "begin", "rows", "table", "misname", "begin", "prepare unfit", "intrude", "vacuum",
             "look">> \o Prepare \o Prepare >>

CargoWith(groups, opening) ==
    [Theme(groups @@ CargoGroups, opening \o Prepare \o Prepare \o Backup \o Both, CargoDeck, Settle)
        EXCEPT !.fixed = "begin third" :> [lane |-> 3] @@ "finish third" :> [lane |-> 3]
                         @@ "commit third" :> [lane |-> 3, how |-> "COMMIT"]
                         @@ "snapshot on standby" :> [who |-> "standby_reader"]]

CargoInCrashes      == CargoWith(Crashing, <<>>)
CargoInPowerLosses  == CargoWith(LosingPower, <<>>)
CargoInWraparound   == CargoWith(Crashing, <<"wrap xids", "freeze">> \o Prepare \o <<"burn xids">>)

-----------------------------------------------------------------------------
(* RecoveryConflicts *)
Plans ==
    "plan lock" :> [kind |-> "lock"] @@ "plan snapshot" :> [kind |-> "snapshot"] @@ "plan pin" :> [kind |-> "pin"]
    @@ "plan tablespace" :> [kind |-> "tablespace"] @@ "plan database" :> [kind |-> "database"]
    @@ "plan pin deadlock" :> [kind |-> "pin deadlock"] @@ "plan lock deadlock" :> [kind |-> "lock deadlock"]
    @@ "plan patience" :> [kind |-> "snapshot", delay |-> -1]
    @@ "admit guest" :> [who |-> "guest"]

ConflictGroups ==
    "admit guest" :> {"hold snapshot"} @@ [word \in DOMAIN Plans |-> {"plan"}]
    @@ "supply" :> {"litter", "add rows", "create tablespace", "create database", "raise barrier"}
    @@ "hold" :> {"hold nothing", "hold lock", "hold snapshot", "hold pin", "hold file"}
    @@ "cause" :> {"take lock", "remove rows", "prune page", "drop tablespace", "drop database"}
    @@ "perhaps sleep" :> {"sleep", "catch up"}
    @@ "end" :> {"let go", "wake"}

Opened(kind, holding) == <<"catch up", "plan " \o kind, "supply", "supply", "catch up", holding>>
Closed == <<"let go", "let go", "let go", "catch up", "rouse", "end", "end", "end", "read log", "lower barrier">>

Episode(kind, holding) ==
    Opened(kind, holding) \o <<"admit guest", "delete rows", "catch up", "hold", "perhaps sleep", "cause", "await log">> \o Closed

Deadlocks(kind, holding) ==
    << Opened(kind, holding) \o <<"hold", "wait at barrier", "cause">> \o Closed,
       Opened(kind, holding) \o <<"hold", "cause", "await log", "wait at barrier">> \o Closed >>

Conflicts ==
    LET common == <<Episode("lock", "hold lock"), Episode("snapshot", "hold snapshot"), Episode("pin", "hold pin")>>
        rare   == <<Episode("tablespace", "hold file"), Episode("database", "admit guest"),
                    Opened("patience", "hold snapshot") \o <<"cause", "await log", "await title">> \o Closed,
                    Opened("patience", "hold snapshot") \o <<"cause", "await log", "restart standby">>,
                    Opened("lock", "hold lock") \o <<"cause", "await log", "restart standby">> >>
        deck   == common \o common \o common \o rare
                  \o Deadlocks("pin deadlock", "hold pin") \o Deadlocks("lock deadlock", "hold lock")
    IN  [Theme(ConflictGroups, <<"create database">> \o Backup, deck, <<>>) EXCEPT !.fixed = Plans]

-----------------------------------------------------------------------------
(* HeldHorizons *)
HorizonGroups ==
    "hold" :> {"take xid", "take snapshot", "write", "read"}
    @@ "end" :> {"commit", "finish"}
    @@ "slot" :> {"create slot", "drop slot"}
    @@ "index" :> {"create index", "reindex", "drop index"}
    @@ "stop" :> {"crash", "restart"}

EndAll == <<"end", "end", "end", "end">>

Holding ==
    LET vacuuming == <<"tick", "hold", "tick", "hold", "tick", "vacuum", "count in parallel", "end", "tick", "vacuum", "look">>
        building  == <<"index", "prepare", "write again", "prepare">> \o EndAll \o <<"await index", "look">>
        deck == << vacuuming, vacuuming,
                   EndAll \o <<"slot", "tick", "take snapshot", "tick", "vacuum">>,
                   <<"end", "write", "write">> \o building,
                   <<"hold", "hold", "hold">> \o building,
                   <<"end", "write", "prepare", "tick", "stop", "tick", "vacuum", "hold">> \o building >>
        gated == <<"shut gate", "vacuum gated">> \o EndAll
                 \o <<"tick", "vacuum", "prune", "index", "await index", "open gate", "await vacuum">>
    IN  Theme(HorizonGroups, <<>>, Append(deck \o deck, gated), <<>>)

-----------------------------------------------------------------------------
(* RelationFiles *)
FileGroups ==
    "make" :> {"create", "create as"}
    @@ "fill" :> {"insert", "copy"}
    @@ "renew" :> {"truncate", "cluster", "move", "set persistence", "reindex"}
    @@ "alter" :> {"move index", "add index", "retype", "count in parallel", "trim", "drop", "truncate"}
    @@ "drop first" :> {"drop"} @@ "create first" :> {"create as"} @@ "create first unlogged" :> {"create as"}
    @@ "truncate first" :> {"truncate"} @@ "move first index" :> {"move index"} @@ "begin logging" :> {"begin"}
    @@ "unnest" :> {"release", "rollback to"}
    @@ "end" :> {"commit", "rollback"}
    @@ "finish" :> {"commit prepared", "rollback prepared"}

Work    == <<"begin", "make", "fill", "renew", "fill", "alter", "alter", "fill">>
Nested  == <<"savepoint", "renew", "alter", "savepoint", "drop", "make", "unnest", "fill", "unnest",
             "savepoint", "renew", "release", "savepoint", "alter", "rollback to">>
Inspect == <<"look", "forgive", "catch up", "look at standby">>

FileDeck ==
    << Work \o <<"commit", "fail">> \o Inspect,
       Work \o Nested \o <<"commit">> \o Inspect \o <<"fail">> \o Inspect,
       Work \o <<"checkpoint", "fill", "renew", "commit", "fail">> \o Inspect,
       Work \o <<"commit", "checkpoint">> \o Inspect \o <<"fail">> \o Inspect,
       Work \o Nested \o <<"use temporary", "rollback", "checkpoint">> \o Inspect,
       Work \o Nested \o <<"prepare", "stop", "finish">> \o Inspect,
       Work \o <<"stop">> \o Inspect,
       <<"drop first", "begin logging", "create first", "fill", "checkpoint", "truncate first", "use temporary",
             "commit", "fail">> \o Inspect,
       <<"make", "fill", "fill", "trim", "trim", "vacuum", "vacuum", "fill", "vacuum full", "stop">> \o Inspect >>

PoweredOff == <<"drop", "make", "set persistence", "fill", "checkpoint", "renew", "renew", "renew", "power off">> \o Inspect

StandbyDeck ==
    << Work \o Nested \o <<"end", "catch up", "stop standby">> \o Inspect,
       Work \o <<"commit", "checkpoint", "catch up", "restartpoint", "stop standby">> \o Inspect,
       <<"begin backup">> \o Work \o <<"end", "checkpoint", "drop", "end backup">> \o Inspect,
       <<"drop first", "create first unlogged", "move first index">> \o Work
             \o <<"prepare", "catch up", "promote", "finish">> \o Inspect \o <<"fill", "renew">> \o Backup >>

FilesWith(groups, opening, deck) ==
    [Theme(groups @@ FileGroups, opening, deck, <<>>) EXCEPT
        !.fixed = "drop first" :> [t |-> 1] @@ "truncate first" :> [t |-> 1]
                  @@ "create first" :> [t |-> 1, persistence |-> ""]
                  @@ "create first unlogged" :> [t |-> 1, persistence |-> "UNLOGGED"]
                  @@ "move first index" :> [t |-> 1, place |-> "elsewhere"]
                  @@ "begin logging" :> [threshold |-> "1GB"]]

FilesInPowerLosses == FilesWith(LosingPower, <<"make", "make">>, Append(FileDeck, PoweredOff))
FilesWithoutWal    == FilesInPowerLosses
FilesOnStandby     == FilesWith(Crashing, <<"make", "make">> \o Backup, StandbyDeck \o SubSeq(FileDeck, 5, 9))

(* No phrase stops the server, because the writer's session must last. *)
FilesWithColdCaches ==
    FilesWith(<<>>, <<"make", "make", "fill", "fill", "discard caches">>,
              << Work \o <<"commit", "look">>,
                 <<"begin">> \o Nested \o <<"use temporary", "end", "look">>,
                 <<"make", "fill", "trim", "vacuum", "fill", "vacuum full", "cluster", "add index", "look">> >>)

-----------------------------------------------------------------------------
(* LongRelations *)
Segments ==
    LET dropped == <<"look", "drop", "look", "checkpoint">>
        Logged(segments) == [segments |-> segments, persistence |-> ""]
        Kept(create)     == <<create, "fill", "commit", "crash", "look", "fill", "stop">> \o dropped
        deck    == << Kept("create 1"), Kept("create 2"), Kept("create 4"),
                      <<"create", "fill", "rollback", "look", "checkpoint">>,
                      <<"create", "fill", "truncate", "fill", "commit", "crash">> \o dropped,
                      <<"create temporary", "fill", "commit">> \o dropped,
                      <<"create 1", "commit", "fill", "perhaps vacuum", "checkpoint", "crash">> \o dropped >>
        fixed   == "create 1" :> Logged(1) @@ "create 2" :> Logged(2) @@ "create 4" :> Logged(4)
                   @@ "create temporary" :> [persistence |-> "TEMP"]
        groups  == "fill" :> {"insert", "copy"} @@ "perhaps vacuum" :> {"vacuum", "look"} @@ Crashing
                   @@ [word \in DOMAIN fixed |-> {"create"}]
    IN  [Theme(groups, <<>>, deck, <<>>) EXCEPT !.fixed = fixed]

(* Nothing is dropped, since the notes for a power loss would keep all that a file had. *)
SegmentsInPowerLosses ==
    [Segments EXCEPT !.opening = <<"create 1", "fill", "commit", "power loss", "look">>,
                     !.deck = << <<"fill", "checkpoint", "power loss", "look">>, <<"fill", "power loss", "look">> >>]

-----------------------------------------------------------------------------
(* DatabaseFiles *)
Databases ==
    LET seen  == <<"look", "read", "catch up", "look at standby", "read on standby">>
        used  == <<"create database", "write", "write", "evict">>
        left  == <<"finish", "finish", "leave", "leave">>
    IN  Theme(Crashing, <<"create tablespace">> \o Backup,
              << used \o <<"drop by force", "notice", "drop by force", "notice", "look">> \o used \o <<"stop">> \o seen,
                 used \o <<"crowd", "catch up", "drop and wait", "leave", "await drop", "catch up", "stop standby">> \o seen,
                 used \o <<"create database", "prepare", "prepare", "leave", "leave", "read", "read", "drop by force", "notice", "crowd", "visit", "visit", "depart", "visit">> \o left,
                 <<"create tablespace">> \o used \o left \o <<"move database", "write", "evict">> \o left
                     \o <<"move database", "fail">> \o seen \o <<"restartpoint">>,
                 <<"create tablespace", "create table">> \o used \o <<"drop tablespace">> \o left
                     \o <<"drop database", "drop database", "drop table", "drop tablespace", "catch up",
                          "stop standby", "fail">> \o seen >>,
              <<"catch up", "promote", "create database", "write", "look", "read">>)
=============================================================================
