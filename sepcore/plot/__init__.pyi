from .charts import scores as scores
from .notebook import listen as listen
from .pictures import image as image
from .pictures import masks as masks
from .pictures import spectrogram as spectrogram
from .pictures import stems as stems
