// Follows a query that returns `e`, a node or relationship, and turns its rows into columns, $chunk rows at a time.
// Lists, unlike collect(), keep their nulls, so the columns stay aligned. A property that is the same in every row
// of a chunk is sent once.
WITH collect(e) AS found
UNWIND range(0, size(found) - 1, $chunk) AS first
WITH found[first..first + $chunk] AS entities
WITH entities, [e IN entities | properties(e)] AS maps
WITH entities, maps, [m IN maps | m.location] AS points, keys(maps[0]) AS usual
WITH entities, maps, points, [usual] + [m IN maps WHERE keys(m) <> usual | keys(m)] AS shapes
WITH entities, maps, points,
     COLLECT {
       UNWIND shapes AS names WITH DISTINCT names
       UNWIND names AS name WITH DISTINCT name WHERE name <> 'location' RETURN name
     } AS names
WITH entities, points, names, [name IN names | [m IN maps | m[name]]] AS values
RETURN names, [v IN values | CASE WHEN v[1..] = v[..-1] THEN v[..1] ELSE v END] AS values,
       [[p IN points | p.x], [p IN points | p.y], [p IN points | p.z]] AS xyz
