------------------------------ MODULE Protocol ------------------------------
(***************************************************************************)
(* The logical replication protocol, in versions 1 to 4: which messages a  *)
(* session may have, in which order, and what their fields say.  Contents  *)
(* has the tables and the values.                                          *)
(*                                                                         *)
(* A session's `options` are version, streaming ("off", "on" or            *)
(* "parallel"), twoPhase, messages, and origin ("any" or "none").          *)
(*                                                                         *)
(* A message has a `type`, its `fields` by name, and the WAL `record` that *)
(* it tells of.  A record has:                                             *)
(*                                                                         *)
(*   start, end   its LSNs                                                 *)
(*   xid, top     its (sub)transaction, and the top level of that          *)
(*   time         when it was written, if it ends a transaction            *)
(*   origin       that of the session that wrote it, or NoOrigin; and what *)
(*                that session had set as originLsn and originTime         *)
(*   names        those that the origin had while the transaction ran      *)
(*                                                                         *)
(* Any of these may be Unknown, and then matches everything.  Each clause  *)
(* gives a set of flaws, which is empty if it is kept.                     *)
(*                                                                         *)
(* Left out: keepalives, and the client's replies.                         *)
(***************************************************************************)
EXTENDS Basics

Unknown  == -1
NoOrigin == 0
NoName   == 0

Is(shown, due) == due \in {shown, Unknown}

Unless(holds, flaw) == IF holds THEN {} ELSE {flaw}

Changes      == {"insert", "update", "delete", "truncate"}
Descriptions == {"relation", "type"}
Openers      == {"begin", "begin_prepare", "stream_start"}
Streamed     == {"stream_start", "stream_stop", "stream_commit", "stream_abort", "stream_prepare"}
TwoPhase     == {"begin_prepare", "prepare", "commit_prepared", "rollback_prepared", "stream_prepare"}

-----------------------------------------------------------------------------
(* Versions and options. *)

Versions == 1..4

(* The server must refuse any other options. *)
AreConsistent(options) ==
    /\ options.version \in Versions
    /\ options.streaming = "on" => options.version >= 2
    /\ options.twoPhase => options.version >= 3
    /\ options.streaming = "parallel" => options.version >= 4

(* With consistent options, this keeps each message to the versions that   *)
(* have it.  There is one exception: a slot that was created for two-phase *)
(* commit sends prepared transactions whatever the client asks for.        *)
IsAskedFor(type, options, slotIsTwoPhase) ==
    /\ type \in Streamed => options.streaming # "off"
    /\ type \in TwoPhase => options.twoPhase \/ slotIsTwoPhase
    /\ type \in {"message", "nontransactional_message"} => options.messages

(* A PREPARE that is decoded at its COMMIT PREPARED is filtered by the     *)
(* origin of that record, and still names its own.                         *)
MayNameOrigin(client, options) == options.origin = "any" \/ client.last.type = "begin_prepare"

(* Version 4 adds no type, but the abort's LSN and time to Stream Abort. *)
AbortHasPosition(options) == options.streaming = "parallel"

-----------------------------------------------------------------------------
(* The order.  A client is `within` the last opener that has not been      *)
(* closed, if any.  It also knows the message that came `last`, and the    *)
(* transactions that are being `streamed`.                                 *)

Nothing   == [type |-> "nothing"]
NewClient == [within |-> Nothing, last |-> Nothing, streamed |-> {}]

IsInside(client) == client.within.type # "nothing"

CloserOf(opener) ==
    CASE opener = "begin" -> "commit" [] opener = "begin_prepare" -> "prepare" [] opener = "stream_start" -> "stream_stop"

(* Of a streamed transaction, only the first block tells the origin. *)
OpensTransaction(message) == message.type \in Openers /\ (message.type = "stream_start" => message.fields.first = 1)

(* Descriptions come just before the change that needs them, and Types     *)
(* before their Relation.  Only a concurrent abort can end a block or a    *)
(* prepared transaction there.  What ends a stream must have one.          *)
IsInPlace(client, message) ==
    LET type    == message.type
        outside == ~IsInside(client)
        closes  == IsInside(client) /\ type = CloserOf(client.within.type)
    IN  CASE type = "origin"                     -> OpensTransaction(client.last)
          [] type \in Changes                    -> IsInside(client) /\ client.last.type # "type"
          [] type \in Descriptions               -> IsInside(client)
          [] type = "message"                    -> IsInside(client) /\ client.last.type \notin Descriptions
          [] type = "commit"                     -> closes /\ client.last.type \notin Descriptions
          [] type \in {"prepare", "stream_stop"} -> closes
          [] type = "stream_abort"               -> outside /\ message.fields.top \in client.streamed
          [] type \in {"stream_commit", "stream_prepare"} -> outside /\ message.fields.xid \in client.streamed
          [] OTHER                               -> outside

Hear(client, message) ==
    LET type == message.type
        xid  == message.fields.xid
    IN  [last     |-> message,
         within   |-> CASE type \in Openers -> message
                        [] type \in {"commit", "prepare", "stream_stop"} -> Nothing
                        [] OTHER -> client.within,
         streamed |-> CASE type = "stream_start" -> client.streamed \cup {xid}
                        [] type \in {"stream_commit", "stream_prepare", "stream_abort"} -> client.streamed \ {xid}
                        [] OTHER -> client.streamed]

-----------------------------------------------------------------------------
(* The fields. *)

(* A transaction that was replayed from an origin ends at the time that it *)
(* had there.  A PREPARE keeps its own if that is 0.                       *)
EndTime(record)     == IF record.origin = NoOrigin THEN record.time ELSE record.originTime
PrepareTime(record) == IF record.originTime = 0 THEN record.time ELSE EndTime(record)

(* Begin and Begin Prepare tell of the record that will close them.        *)
(* Rollback Prepared also tells of the `prepare` record.  A transaction    *)
(* that a crash has aborted has no record, and its LSN and time are 0.     *)
DueField(client, message, name) ==
    LET record == message.record
    IN  CASE name = "lsn"         -> record.start
          [] name = "end"         -> record.end
          [] name = "time"        -> IF message.type \in {"begin_prepare", "prepare", "stream_prepare"}
                                     THEN PrepareTime(record) ELSE EndTime(record)
          [] name = "xid"         -> IF message.type = "stream_start" THEN record.top ELSE record.xid
          [] name = "top"         -> record.top
          [] name = "prepareEnd"  -> message.prepare.end
          [] name = "prepareTime" -> PrepareTime(message.prepare)
          [] name = "first"       -> IF message.fields.xid \in client.streamed THEN 0 ELSE 1
          [] name = "spare"       -> 0      \* Undefined flags, and bytes after the last field.
          [] OTHER                -> Unknown

(* A logical message is known by where its record ends, or else starts. *)
FieldFlaws(client, message) ==
    {name \in DOMAIN message.fields :
        IF name = "messageLsn" THEN ~Is(message.fields[name], message.record.end) /\ message.fields[name] # message.record.start
        ELSE ~Is(message.fields[name], DueField(client, message, name))}

(* In a block, and only there, a message begins with a `subxid`.  A change *)
(* has its writer's, and so have the descriptions that come before it.  A  *)
(* logical message may have the top level's.                               *)
WriterFlaws(client, message) ==
    LET subxid == message.fields.subxid
    IN  IF "subxid" \notin DOMAIN message.fields THEN {}
        ELSE Unless(\/ Is(subxid, message.record.xid)
                    \/ message.type = "message" /\ client.within.type = "stream_start" /\ subxid = client.within.fields.xid,
                    "subxid")

-----------------------------------------------------------------------------
(* Origins.  An Origin message follows the opener of a transaction that    *)
(* has an origin, unless the decoder cannot see a name for that.           *)
(*                                                                         *)
(* A streamed transaction has not committed, so its LSN on the origin is   *)
(* sent as 0.  Its origin is that of the first item in its queue, and only *)
(* a row or a TRUNCATE keeps one there.  The manual promises no Origin     *)
(* message, so there may be none if the first item is something else.      *)

DueNames(opener) ==
    IF opener.record.origin = NoOrigin THEN {NoName}
    ELSE IF opener.type = "stream_start" /\ ~opener.startsWithChange THEN opener.record.names \cup {NoName}
    ELSE opener.record.names

OriginFlaws(opener, next) ==
    LET MayBe(name) == \E due \in DueNames(opener) : Is(name, due)
    IN  IF ~OpensTransaction(opener) THEN {}
        ELSE IF next.type # "origin" THEN Unless(MayBe(NoName), "no origin")
        ELSE Unless(opener.record.origin # NoOrigin /\ MayBe(next.fields.name), "name")
                 \cup Unless(Is(next.fields.originLsn, IF opener.type = "stream_start" THEN 0 ELSE opener.record.originLsn),
                             "originLsn")

-----------------------------------------------------------------------------
Flaws(client, message, options, slotIsTwoPhase) ==
    Unless(IsAskedFor(message.type, options, slotIsTwoPhase), "unasked")
        \cup Unless(message.type = "origin" => MayNameOrigin(client, options), "unasked")
        \cup Unless(IsInPlace(client, message), "place")
        \cup Unless(message.type = "stream_abort" => ("end" \in DOMAIN message.fields) = AbortHasPosition(options), "position")
        \cup FieldFlaws(client, message)
        \cup WriterFlaws(client, message)
        \cup OriginFlaws(client.last, message)
=============================================================================
