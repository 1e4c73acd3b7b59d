(* Characters and strings, and numbers as text, as in Standard ML's basis library. *)

(* Strings *)
fun explode s = List.tabulate (size s, fn i => String.sub (s, i))
fun concat [] = "" | concat (s :: rest) = s ^ concat rest
fun implode letters = concat (map str letters)
fun substring (s : string, i, n) =
  if i < 0 orelse n < 0 orelse i + n > size s then raise Subscript else CPN'slice (s, i, n)
fun String.extract (s, i, n) = substring (s, i, getOpt (n, size s - i))
fun String.concatWith _ [] = "" | String.concatWith _ [s] = s
  | String.concatWith between (s :: rest) = s ^ between ^ String.concatWith between rest
fun String.isPrefix start (s : string) = CPN'slice (s, 0, size start) = start
fun String.isSuffix last (s : string) = size last <= size s andalso String.extract (s, size s - size last, NONE) = last
fun String.isSubstring part s =
  String.isPrefix part s orelse s <> "" andalso String.isSubstring part (CPN'slice (s, 1, size s))
fun String.map f s = implode (map f (explode s))
fun String.translate f s = concat (map f (explode s))
fun String.fields separates s =
  let
    fun add (c, (field, later)) = if separates c then ("", field :: later) else (str c ^ field, later)
  in op :: (foldr add ("", []) (explode s)) end
fun String.tokens separates s = filter (fn field => field <> "") (String.fields separates s)
fun String.collate compare (a, b) = List.collate compare (explode a, explode b)

(* Characters *)
fun chr code = if code < 0 orelse code > 255 then raise Chr else CPN'character code
val Char.minChar = #"\000"  val Char.maxChar = #"\255"  val Char.maxOrd = 255
fun Char.succ c = chr (ord c + 1)
fun Char.pred c = chr (ord c - 1)
fun Char.contains s c = CPN'member (c, explode s)
fun Char.notContains s c = not (Char.contains s c)
fun Char.isDigit c = #"0" <= c andalso c <= #"9"
fun Char.isUpper c = #"A" <= c andalso c <= #"Z"
fun Char.isLower c = #"a" <= c andalso c <= #"z"
fun Char.isAlpha c = Char.isUpper c orelse Char.isLower c
fun Char.isAlphaNum c = Char.isAlpha c orelse Char.isDigit c
fun Char.isHexDigit c = Char.contains "0123456789abcdefABCDEF" c
fun Char.isSpace c = c = #" " orelse #"\t" <= c andalso c <= #"\r"
fun Char.isAscii c = ord c < 128
fun Char.isPrint c = #" " <= c andalso c <= #"~"
fun Char.isGraph c = Char.isPrint c andalso c <> #" "
fun Char.isPunct c = Char.isGraph c andalso not (Char.isAlphaNum c)
fun Char.isCntrl c = Char.isAscii c andalso not (Char.isPrint c)
fun Char.toUpper c = if Char.isLower c then chr (ord c - 32) else c
fun Char.toLower c = if Char.isUpper c then chr (ord c + 32) else c
fun Char.toString c =
  if c = #"\\" orelse c = #"\"" then "\\" ^ str c
  else if Char.isPrint c then str c
  else if #"\a" <= c andalso c <= #"\r" then "\\" ^ substring ("abtnvfr", ord c - 7, 1)
  else if c < #" " then "\\^" ^ str (chr (ord c + 64))
  else "\\" ^ CPN'digits (ord c)
fun String.toString s = String.translate Char.toString s
fun StringCvt.padLeft c width s = if size s < width then StringCvt.padLeft c width (str c ^ s) else s
fun StringCvt.padRight c width s = if size s < width then StringCvt.padRight c width (s ^ str c) else s

(* Reading. White space before a value is skipped, and so is whatever follows it. *)
local
  fun past _ [] = [] | past p (letters as c :: rest) = if p c then past p rest else letters
  fun sign (#"~" :: rest) = (~1, rest) | sign (#"-" :: rest) = (~1, rest)
    | sign (#"+" :: rest) = (1, rest) | sign letters = (1, letters)
  (* The number that the digits continue, how many they are, and the rest. *)
  fun digits (value, count, letters) =
    if not (null letters) andalso Char.isDigit (hd letters)
    then digits (10 * value + ord (hd letters) - ord #"0", count + 1, tl letters)
    else (value, count, letters)
  fun integer letters =
    let val (factor, unsigned) = sign letters val (value, count, _) = digits (0, 0, unsigned)
    in if count = 0 then NONE else SOME (factor * value) end
in
  fun Int.fromString s = integer (past Char.isSpace (explode s))
  fun Real.fromString s =
    let
      val (factor, unsigned) = sign (past Char.isSpace (explode s))
      val (whole, leading, rest) = digits (0, 0, unsigned)
      val (value, decimals, tail) = case rest of #"." :: more => digits (whole, 0, more) | _ => (whole, 0, [])
      val exponent =
        case if decimals = 0 then rest else tail of
          c :: more => if Char.toLower c = #"e" andalso not (null more) then getOpt (integer more, 0) else 0
        | [] => 0
      val scale = real (IntInf.pow (10, abs (exponent - decimals)))
    in
      if leading + decimals = 0 then NONE
      else SOME (if exponent < decimals then real (factor * value) / scale else real (factor * value) * scale)
    end
  fun Bool.fromString s =
    let val word = String.map Char.toLower (implode (past Char.isSpace (explode s))) in
      if String.isPrefix "true" word then SOME true else if String.isPrefix "false" word then SOME false else NONE
    end
end

(* Writing *)
fun Bool.toString b = if b then "true" else "false"
fun Int.toString n = if n < 0 then "~" ^ CPN'digits (~ n) else CPN'digits n
(* A real is rounded to twelve digits, in exact arithmetic. *)
local
  fun fraction (x, below) = if Real.realFloor x = x then (floor x, below) else fraction (2.0 * x, 2 * below)
  fun scientific (above, below, exponent) =
    if above < below then scientific (10 * above, below, exponent - 1)
    else if above >= 10 * below then scientific (above, 10 * below, exponent + 1)
    else ((2 * above * IntInf.pow (10, 11) + below) div (2 * below), exponent)
  fun trimmed n = if n mod 10 = 0 then trimmed (n div 10) else n
  fun positive x =
    let
      val (above, below) = fraction (x, 1)
      val (rounded, power) = scientific (above, below, 0)
      val exponent = power + size (CPN'digits rounded) - 12
      val text = CPN'digits (trimmed rounded)
      fun pointed (s, at) = substring (s, 0, at) ^ "." ^ String.extract (s, at, NONE)
    in
      if exponent < ~4 orelse exponent >= 12 then
        (if size text = 1 then text else pointed (text, 1)) ^ (if exponent < 0 then "E~" else "E")
        ^ StringCvt.padLeft #"0" 2 (CPN'digits (abs exponent))
      else if exponent < 0 then pointed (StringCvt.padLeft #"0" (size text - exponent) text, 1)
      else pointed (StringCvt.padRight #"0" (exponent + 2) text, exponent + 1)
    end
in
  fun Real.toString x = if x = 0.0 then "0.0" else if x < 0.0 then "~" ^ positive (~ x) else positive x
end

(* Other names for the same *)
val String.size = size  val String.str = str  val String.concat = concat  val String.^ = op ^
val String.explode = explode  val String.implode = implode  val String.substring = substring
val String.< = op <  val String.<= = op <=  val String.> = op >  val String.>= = op >=
val Char.< = op <  val Char.<= = op <=  val Char.> = op >  val Char.>= = op >=
val String.compare = Int.compare  val Char.compare = Int.compare  val Char.ord = ord  val Char.chr = chr
val IntInf.toString = Int.toString  val IntInf.fromString = Int.fromString
