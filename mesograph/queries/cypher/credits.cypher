MATCH (n:Mesograph|Recording) WHERE n.credit IS NOT NULL AND (n:Mesograph OR n.name IN $recordings)
WITH n ORDER BY n:Recording, n.name
RETURN collect(DISTINCT toString(n.credit)) AS credits
