from decidelang.accuracy.joint import updated as updated
