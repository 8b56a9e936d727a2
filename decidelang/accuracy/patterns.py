from decidelang.accuracy.joint import all_patterns as all_patterns
from decidelang.accuracy.joint import distinct_patterns as distinct_patterns
from decidelang.accuracy.joint import find_patterns as find_patterns
from decidelang.accuracy.joint import pattern_names as pattern_names
