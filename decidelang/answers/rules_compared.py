from decidelang.answers.combining import RulesCompared as RulesCompared
from decidelang.answers.combining import left_out as left_out
from decidelang.answers.combining import made_under as made_under
from decidelang.answers.combining import rules_compared as rules_compared
