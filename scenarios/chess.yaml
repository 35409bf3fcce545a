# Provokes stop-in-thinking. Board after board of nearly equal rows makes a long,
# repetitive stretch of reasoning, in which some models emit an end-of-sequence
# token halfway through a board. A wrong position is only a wrong-answer.
name: chess
about: Trace a chess game board by board to its final position.
fit_max_tokens: 32768

system: |
  You are a careful chess assistant. You have no engine and no tools, so you work out
  positions by replaying the moves from the standard starting position.

  Draw a board as eight rows from rank 8 down to rank 1, with files a to h from left to
  right. White's pieces are upper case (K Q R B N P), Black's are lower case, and an empty
  square is a dot. Remember that castling moves the rook as well as the king.

turns:
  - user: |
      What is the position at the end of this game?

      1. b3 e5 2. Bb2 Nc6 3. e3 d5 4. Bb5 Bd6 5. f4 Qe7 6. Nf3 f6 7. fxe5 fxe5 8. Bxc6+ bxc6 9. Nxe5 Qh4+ 10. g3 Qh3 11. Qe2 Nf6 12. Nxc6 O-O 13. Nc3 Bd7 14. Nd4 Rae8 15. O-O-O c5

      Trace it as you think, drawing the board after each pair of moves. In your answer give
      only the final board and, on the last line, the piece placement field of its FEN.
    expect:
      answer: '4rrk1/p2b2pp/3b1n2/2pp4/3N4/1PN1P1Pq/PBPPQ2P/2KR3R'
    solution:
      - think: |
          I will replay the game from the starting position.

          White fianchettoes, pins the knight on c6 and strikes with f4. After 5... Qe7:
          8  r . b . k . n r
          7  p p p . q p p p
          6  . . n b . . . .
          5  . B . p p . . .
          4  . . . . . P . .
          3  . P . . P . . .
          2  P B P P . . P P
          1  R N . Q K . N R

          Pawns come off on e5, the bishop takes on c6 and the knight wins e5. After 10... Qh3:
          8  r . b . k . n r
          7  p . p . . . p p
          6  . . p b . . . .
          5  . . . p N . . .
          4  . . . . . . . .
          3  . P . . P . P q
          2  P B P P . . . P
          1  R N . Q K . . R

          The knight takes c6 and drops back to d4. Black castles short and brings the other
          rook to e8, and White castles long. After 15... c5:
          8  . . . . r r k .
          7  p . . b . . p p
          6  . . . b . n . .
          5  . . p p . . . .
          4  . . . N . . . .
          3  . P N . P . P q
          2  P B P P Q . . P
          1  . . K R . . . R
        say: |-
          ```
          8  . . . . r r k .
          7  p . . b . . p p
          6  . . . b . n . .
          5  . . p p . . . .
          4  . . . N . . . .
          3  . P N . P . P q
          2  P B P P Q . . P
          1  . . K R . . . R
          ```

          4rrk1/p2b2pp/3b1n2/2pp4/3N4/1PN1P1Pq/PBPPQ2P/2KR3R
