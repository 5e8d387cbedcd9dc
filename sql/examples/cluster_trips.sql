-- Clusters of visitors with similar sequences of locations. Needs Python.
CREATE OR REPLACE TEMP TABLE visits AS FROM (VALUES
    (1, 9, 'Duomo'), (1, 11, 'Uffizi'), (1, 15, 'Pitti'), (2, 14, 'Uffizi'), (2, 10, 'Duomo'),
    (3, 9, 'Boboli'), (3, 12, 'Fiesole'), (4, 10, 'Boboli'), (4, 16, 'Fiesole'),
    (5, 8, 'Duomo'), (5, 13, 'Uffizi'), (5, 17, 'Pitti')
) AS t(visitor, hour, place);

WITH trips AS (SELECT visitor, list(place ORDER BY hour) AS trip FROM visits GROUP BY visitor)
SELECT array_to_string(medoid, ' > ') AS usual_trip, list(visitor ORDER BY visitor) AS visitors
FROM trips JOIN pn_clusters('trips', 'trip', k := 2) ON value = trip
GROUP BY medoid ORDER BY ALL;
