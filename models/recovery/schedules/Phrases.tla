------------------------------- MODULE Phrases ------------------------------
(***************************************************************************)
(* How the schedules of this area are drawn. A phrase is a few words that  *)
(* are worth saying together. Each word is an operation, or a group of     *)
(* them. It becomes any move of that kind which the model allows, and is   *)
(* skipped if there is none.                                               *)
(*                                                                         *)
(* A theme has an opening, a deck of phrases and a closing. The deck is    *)
(* played once, in a random order, so that even one schedule has all of    *)
(* its theme.                                                              *)
(***************************************************************************)
EXTENDS Chance

Shuffled(deck, seed) ==
    LET Insert(soFar, phrase) ==
            LET place == soFar.die % (Len(soFar.deck) + 1)
            IN  [die  |-> Roll(soFar.die),
                 deck |-> SubSeq(soFar.deck, 1, place) \o <<phrase>> \o SubSeq(soFar.deck, place + 1, Len(soFar.deck))]
    IN  FoldSeq(Insert, [die |-> seed, deck |-> <<>>], deck).deck

Words(theme, seed) ==
    FoldSeq(LAMBDA words, phrase : words \o phrase, theme.opening, Shuffled(theme.deck, seed)) \o theme.closing

Walk(start, Moves(_, _), After(_, _), theme, seed) ==
    LET Say(soFar, word) ==
            LET meant    == IF word \in DOMAIN theme.groups THEN theme.groups[word] ELSE {word}
                wanted   == IF word \in DOMAIN theme.fixed THEN theme.fixed[word] ELSE <<>>
                Fitting(op) == {move \in Moves(soFar.state, op) : \A name \in DOMAIN wanted : move[name] = wanted[name]}
                possible == {op \in meant : Fitting(op) # {}}
                second   == Roll(soFar.die)
                Take(move) == [state |-> After(soFar.state, move), moves |-> Append(soFar.moves, move),
                               die |-> Roll(second)]
            IN  IF possible = {} THEN soFar
                ELSE Let(Pick(Listed(possible), soFar.die),
                         LAMBDA op : Let(Pick(Listed(Fitting(op)), second), Take))
    IN  FoldSeq(Say, [state |-> start, moves |-> <<>>, die |-> Roll(Roll(seed) \div 2 + 1)], Words(theme, seed)).moves
=============================================================================
