# The table, from one line per program. Fails if a target is missed.
def share: if length == 0 then 100 else (map(select(.right)) | length) * 1000 / length | floor / 10 end;
def row($name): "\($name): \(map(select(.right)) | length) of \(length) right (\(share)%)";
def seeds: map(.seed | tostring) | join(" ");

map(select(.truth)) as $dumps
| ($dumps | map(select(.truth != "unrelated"))) as $faulty
| ($faulty | map(select(.stripped))) as $stripped
| ($dumps | map(select(.wrongly_confirmed))) as $confirmed
| ($dumps | map(select(.false_alarm))) as $alarms
| "Programs: \(length). Left out because they neither died nor hung: \(length - ($dumps | length)).",
  ($faulty | row("Faulty")) + ", target 95%",
  ($stripped | row("Faulty and stripped")) + ", target 90%",
  ($faulty | group_by(.family)[] | row("  " + .[0].family)),
  ($dumps | map(select(.truth == "unrelated")) | row("Healthy")),
  "Wrong confirmed findings: \($confirmed | length) \($confirmed | seeds)",
  "Healthy with a finding of likely or above: \($alarms | length) \($alarms | seeds)",
  "Misses:",
  ($dumps | map(select(.right | not)) | group_by([.fault, .verdict])[]
   | "  \(length) \(.[0].fault) read as \(.[0].verdict)\(if .[0].truth == .[0].verdict then " of another object" else "" end): \(seeds)"),
  if ($faulty | length) == 0 or ($faulty | share) < 95 or ($stripped | share) < 90 or ($confirmed + $alarms | length) > 0
  then error("a target is missed") else empty end
