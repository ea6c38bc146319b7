---------------------------- MODULE RandomMoves ----------------------------
(***************************************************************************)
(* Long schedules, each drawn from a seed.  Moves picked evenly from all   *)
(* that there are seldom build anything deep, so a schedule keeps to one   *)
(* theme, to which it adds two forms of any kind, and now and then a twist.*)
(***************************************************************************)
EXTENDS Moves

(* Park and Miller's generator, arranged so that it stays within 32 bits. *)
Roll(die) ==
    LET next == 48271 * (die % 44488) - 3399 * (die \div 44488)
    IN  IF next > 0 THEN next ELSE next + 2147483647

Dice(die, n) == FoldRange(LAMBDA dice, i : Append(dice, Roll(Last(dice))), <<Roll(die)>>, 2, n)

Pick(choices, die) == choices[(die % Len(choices)) + 1]

(* A list in which each choice comes as often as its weight says. *)
Weighted(weights) ==
    FoldSet(LAMBDA all, choice : all \o [i \in 1..weights[choice] |-> choice], <<>>, DOMAIN weights)

----------------------------------------------------------------------------
(* `actions` may include "begin" and "sweep".  `opening` leads to a state  *)
(* that chance seldom reaches.  If the slot `follows`, its restart point   *)
(* gets the chance to move on after most moves.                            *)
Theme(opening, length, blocks, actions, inBlocks, alone) ==
    [opening |-> opening, length |-> length, blocks |-> blocks, follows |-> FALSE,
     actions |-> Weighted(actions), inBlocks |-> Weighted(inBlocks), alone |-> Weighted(alone)]

TakesXid(who)      == Move("statement", who, "xid", NoTable, 0, 0)
Building(form)     == <<TakesXid(1), Move("create_slot", 0, form, NoTable, 0, 0)>>
FullSnapshot(form) == Building(form) \o <<TakesXid(2), Plain("commit", 1)>>

Savepoints ==
    Theme(<<>>, 20, 2,
          [begin |-> 1, statement |-> 12, autocommit |-> 6, rollback_to |-> 3, commit |-> 1],
          [insert |-> 9, analyze |-> 4, alter |-> 1, truncate |-> 1, message |-> 1, setting |-> 1],
          [alter |-> 6, truncate |-> 2, publish |-> 2, setting |-> 1, insert |-> 2])

OwnDdl ==
    Theme(<<>>, 20, 3,
          [begin |-> 3, statement |-> 12, autocommit |-> 2, rollback_to |-> 2, rollback |-> 1, commit |-> 3,
           running_xacts |-> 1, get |-> 1],
          [insert |-> 8, alter |-> 4, truncate |-> 2, publish |-> 2, rewrite |-> 1, drop_column |-> 1],
          [insert |-> 4, alter |-> 2, publish |-> 2, vacuum_full |-> 1])

(* One block changes the same catalog rows again and again, and takes some of it back. *)
RepeatedDdl ==
    Theme(<<Move("statement", 1, "alter", "t1", 0, 1)>>, 14, 1,
          [statement |-> 7, rollback_to |-> 2],
          [insert |-> 10, alter |-> 5, publish |-> 5, truncate |-> 1, drop_column |-> 1, rewrite |-> 1, set_option |-> 1],
          [insert |-> 1])

LargeTransactions ==
    Theme(<<>>, 16, 2,
          [begin |-> 2, statement |-> 12, autocommit |-> 3, rollback_to |-> 3, rollback |-> 1, commit |-> 2,
           get |-> 1, peek |-> 1, switch_wal |-> 1],
          [insert |-> 5, large |-> 3, toast |-> 2, upsert |-> 1, conflict |-> 1, toast_update |-> 1,
           toast_copy |-> 1, truncate_two |-> 1, alter |-> 2, message |-> 1, truncate |-> 1],
          [alter |-> 3, insert |-> 2, publish |-> 1])

Restarts ==
    Theme(<<>>, 26, 3,
          [begin |-> 4, statement |-> 4, autocommit |-> 3, commit |-> 3, rollback |-> 1,
           running_xacts |-> 6, get |-> 3, advance |-> 2, vacuum_catalogs |-> 1],
          [insert |-> 6, alter |-> 4, truncate |-> 2, xid |-> 1, lock |-> 1, publish |-> 1],
          [alter |-> 4, insert |-> 4, truncate |-> 1, publish |-> 1])

(* Decoding restarts between a block's DDL and its commit, while others go on. *)
Following ==
    [Theme(<<Move("statement", 1, "alter", "t2", 0, 0), Plain("running_xacts", 0),
             Move("statement", 2, "insert", "t1", 0, 0), Plain("running_xacts", 0)>>, 6, 3,
           [begin |-> 1, statement |-> 4, commit |-> 2],
           [insert |-> 12, alter |-> 2, truncate |-> 1, set_option |-> 1],
           [insert |-> 1]) EXCEPT !.follows = TRUE]

(* A row is written beside older DDL, and VACUUM follows the slot closely. *)
Horizon ==
    Theme(<<Move("statement", 1, "set_option", "t1", 0, 0), Move("statement", 2, "insert", "t1", 0, 0)>>, 10, 3,
          [begin |-> 2, statement |-> 2, autocommit |-> 1, commit |-> 4, sweep |-> 4],
          [insert |-> 8, set_option |-> 6, alter |-> 1],
          [insert |-> 1, set_option |-> 1, alter |-> 2, elsewhere |-> 1, prepared_elsewhere |-> 1])

TwoPhase ==
    Theme(<<>>, 20, 3,
          [begin |-> 4, statement |-> 6, autocommit |-> 3, rollback_to |-> 1, prepare |-> 4, commit |-> 2,
           rollback |-> 1, running_xacts |-> 2, get |-> 2],
          [insert |-> 8, alter |-> 2, truncate |-> 1, large |-> 1, publish |-> 1, message |-> 1],
          [alter |-> 2, insert |-> 3, publish |-> 1])

SlotCreation(opening) ==
    Theme(opening, 14, 4,
          [begin |-> 8, statement |-> 2, autocommit |-> 4, commit |-> 6, rollback |-> 1, prepare |-> 1,
           running_xacts |-> 2, read_other_slot |-> 1, get |-> 1],
          [insert |-> 4, alter |-> 4, truncate |-> 1, xid |-> 1],
          [alter |-> 3, truncate |-> 1, insert |-> 2])

(* Rows commit around the point at which the slot takes its snapshot, and are replaced after it. *)
InitialCopy(opening) ==
    Theme(opening, 14, 4,
          [begin |-> 8, statement |-> 4, autocommit |-> 4, commit |-> 6, rollback |-> 1, rollback_to |-> 1,
           running_xacts |-> 2, read_other_slot |-> 1, get |-> 1, vacuum_catalogs |-> 1],
          [insert |-> 6, update |-> 2, delete |-> 2, alter |-> 1],
          [insert |-> 3, update |-> 2, delete |-> 2, alter |-> 1, vacuum_full |-> 1])

Upkeep ==
    Theme(<<>>, 18, 2,
          [begin |-> 2, statement |-> 8, autocommit |-> 6, rollback_to |-> 1, commit |-> 2, running_xacts |-> 3,
           get |-> 2, vacuum_catalogs |-> 2, rewrite_catalogs |-> 1],
          [insert |-> 8, update |-> 2, hot_update |-> 2, delete |-> 2, copy |-> 3, message |-> 3, alter |-> 4, rewrite |-> 1,
           full_update |-> 1, full_delete |-> 1, many_subxacts |-> 1],
          [alter |-> 12, insert |-> 4, notice |-> 4, vacuum_full |-> 2, elsewhere |-> 1, prepared_elsewhere |-> 1,
           many_commits |-> 1])

Themes == <<Savepoints, Savepoints, Savepoints, OwnDdl, OwnDdl, LargeTransactions, LargeTransactions,
            Restarts, Restarts, Restarts, Horizon, TwoPhase, TwoPhase, Upkeep, RepeatedDdl, Following,
            SlotCreation(Building("-")), SlotCreation(FullSnapshot("-")), SlotCreation(FullSnapshot("-")),
            InitialCopy(FullSnapshot("export_snapshot")), InitialCopy(FullSnapshot("use_snapshot"))>>

(* A twist is played once, in the middle of a schedule, where blocks are   *)
(* open.  They cost new sessions or a new server, so most have none.       *)
Twists == Weighted([none |-> 55, crash |-> 3, restart |-> 1, wrap_xids |-> 2, failed_peek |-> 2])

(* The costly forms are the rare ones. *)
AnyForm ==
    Weighted([form \in RowForms \cup AlterForms \cup TruncateForms \cup DdlStatements \cup OtherStatements
                           \cup OutsideBlocks \cup {"set_option"} |->
                 IF form \in {"many_rows", "many_subxacts", "many_commits", "compressed"} THEN 1 ELSE 3])

----------------------------------------------------------------------------
Listed(set) == FoldSet(Append, <<>>, set)

(* Now and then the oldest transaction is in the WAL, and changes nothing. *)
Bystander == 100

Opened(theme, die) ==
    IF theme.opening # <<>> THEN FromStart(theme.opening)
    ELSE IF die % 6 # 0 THEN NewGame(Draft, TRUE)
    ELSE Play(NewGame(Draft, TRUE), Move("statement", Bystander, "lock", NoTable, 0, 0))

(* DDL goes to a table that it can lock.  A row goes to the table of the   *)
(* latest DDL, where a stale catalog would show, or to the first table,    *)
(* which leaves the others unlocked, or to any.                            *)
TableFor(g, who, form, tables, dice) ==
    LET top  == IF IsNew(g, who) THEN InvalidXid ELSE g.xidOf[who]
        free == SelectSeq(tables, LAMBDA table : CanLock(g.s, top, LocksFor(form, table)))
        ddl  == SelectSeq(g.steps, LAMBDA taken : StatementOf(taken.form) \in DdlStatements)
        any  == Pick(IF free = <<>> THEN tables ELSE free, dice[4])
    IN  IF StatementOf(form) \in OtherStatements THEN NoTable
        ELSE IF form \notin RowForms THEN any
        ELSE IF ddl = <<>> THEN Pick(<<tables[1], tables[1], any>>, dice[7])
        ELSE Pick(<<Last(ddl).table, Last(ddl).table, tables[1], any>>, dice[7])

(* test_decoding leaves a PREPARE of the form "nodecode" until it commits. *)
RandomMove(g, theme, tables, dice) ==
    LET wanted == Pick(theme.actions, dice[1])
        spared == IF g.slot = "full" /\ dice[7] % 4 # 0     \* so that the phase lasts
                  THEN {who \in OpenBlocks(g) : g.xidOf[who] \in g.awaited} ELSE {}
        open   == Listed(OpenBlocks(g) \ (spared \cup {Bystander}))
        begins == \/ wanted = "begin" /\ Len(open) < theme.blocks
                  \/ wanted = "statement" /\ open = <<>>
        who    == IF begins \/ open = <<>> THEN Cardinality(DOMAIN g.xidOf) + 1 ELSE Pick(open, dice[2])
    IN  CASE wanted \in {"begin", "statement"} ->
                LET form == Pick(theme.inBlocks, dice[3])
                IN  Move("statement", who, form, TableFor(g, who, form, tables, dice),
                         Pick(<<0, 1, 3, 3, 3, 3>>, dice[5]), Pick(<<0, 0, 0, 0, 0, 1, 1, 1, 2>>, dice[6]))
          [] wanted = "autocommit" ->
                LET form == Pick(theme.alone, dice[3]) IN Move(wanted, 0, form, TableFor(g, 0, form, tables, dice), 0, 0)
          [] wanted = "rollback_to" -> Move(wanted, who, "-", NoTable, Pick(<<0, 1, 3>>, dice[5]), 0)
          [] wanted = "prepare" -> Move(wanted, who, Pick(<<"-", "-", "-", "nodecode">>, dice[3]), NoTable, 0, 0)
          [] wanted \in {"commit", "rollback"} -> Plain(wanted, who)
          [] OTHER -> Plain(wanted, 0)

(* VACUUM would let a block reuse the TIDs of its own DDL that was rolled  *)
(* back.  Stock PostgreSQL then fails or not by the layout of the pages.   *)
FreesOwnTids(g, m) ==
    /\ m.action = "vacuum_catalogs"
    /\ \E taken \in Members(g.steps) : taken.action = "rollback_to" /\ IsActive(g, taken.who) /\ TxnOf(g, taken.who).cid > 0

(* A slot is probed as soon as it is ready: the next DDL would renew its snapshot. *)
Advanced(g, m) ==
    IF FreesOwnTids(g, m) THEN g
    ELSE Let(Play(g, m), LAMBDA h : IF h.slot = "ready" /\ g.slot # "ready" THEN Probed(h) ELSE h)

(* A sweep lets the slot's xmin go as far as it will, and vacuums up to there. *)
Spelled(m, theme, die) ==
    CASE m.action = "sweep" ->
            <<Plain("running_xacts", 0), Plain(Pick(<<"get", "advance">>, die), 0), Plain("vacuum_catalogs", 0)>>
      [] theme.follows /\ die % 4 # 0 -> <<m, Plain("running_xacts", 0), Plain("get", 0)>>
      [] OTHER -> <<m>>

(* In some schedules, every other transaction runs under an origin. *)
WithOrigin(m, hasOrigins, die) ==
    [m EXCEPT !.replayed = hasOrigins /\ m.action \in {"statement", "autocommit"} /\ die % 2 = 0]

(* The twist comes at the first chance from a given turn on, and at the last turn at the latest. *)
Twisted(g, twist, turn, from, last) ==
    IF /\ twist # "none" /\ turn >= from /\ (OpenBlocks(g) # {} \/ turn = last)
       /\ \A taken \in Members(g.steps) : taken.action # twist
    THEN Play(g, Plain(twist, 0)) ELSE g

(* A block by itself keeps to few, so that it comes back to them. *)
TablesOfTheme(theme, die) ==
    IF theme.blocks = 1 THEN Pick(<< <<"t1">>, Listed(Unpublished), <<"t1">> \o Listed(Unpublished)>>, die)
    ELSE SubSeq(Listed(Tables), 1, Pick(<<2, 3, 4>>, die))

RandomGame(seed) ==
    Let(Dice(seed, 9), LAMBDA first :
    Let([Pick(Themes, first[1]) EXCEPT !.inBlocks = @ \o <<Pick(AnyForm, first[2]), Pick(AnyForm, first[3])>>,
                                       !.alone = Append(@, Pick(AnyForm, first[3]))], LAMBDA theme :
    Let(TablesOfTheme(theme, first[4]), LAMBDA tables :
        FoldRange(LAMBDA now, i :
                      Let(Dice(now.die, 10), LAMBDA dice :
                      Let(Twisted(now.game, Pick(Twists, first[6]), i, 2 + (first[7] % ((2 * theme.length) \div 3)),
                                  theme.length), LAMBDA g :
                      Let(WithOrigin(RandomMove(g, theme, tables, dice), first[8] % 5 = 0, dice[8]), LAMBDA m :
                          [game |-> FoldSeq(Advanced, g, Spelled(m, theme, dice[9])), die |-> Last(dice)]))),
                  [game |-> Opened(theme, first[5]), die |-> Last(first)],
                  1, theme.length).game)))

(* If the slot is still waiting, the blocks commit against their xids' order. *)
NewestFirst(g) ==
    While(LAMBDA h : h.slot # "ready",
          LAMBDA h : Advanced(h, Plain("commit", CHOOSE who \in OpenBlocks(h) : \A other \in OpenBlocks(h) : other <= who)),
          g)

TellRandom(seed) == TellProbed(NewestFirst(RandomGame(seed)))
=============================================================================
