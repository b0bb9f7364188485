"""What `benchmarks.features` times: each feature as a command, and as the Python that does the same."""

SIZES = {
    "small": {"neurons": 100, "synapses": 8_000, "sources": 80, "frames": 600, "height": 8, "width": 10},
    "large": {"neurons": 3_000, "synapses": 300_000, "sources": 300, "frames": 1_500, "height": 20, "width": 35},
}
_SPHERE = "--center 0,0,0 --radius {radius}"

FEATURES = {
    "help": ("--help", None),
    "load": (
        "load synapses.csv --neurons neurons.csv --skeletons swc --unit nm",
        "brain.load('synapses.csv', neurons='neurons.csv', skeletons='swc', unit='nm')",
    ),
    "load-activity": (
        "load-activity traces.csv --name run --signal raw --behaviour behaviour.csv --stimulus stimulus.csv",
        "brain.load_activity('traces.csv', name='run', signal='raw', behaviour='behaviour.csv', "
        "stimulus='stimulus.csv')",
    ),
    "db-status": ("db status", "brain.status()"),
    "info": ("info", "brain.info()"),
    "slsc": (f"slsc {_SPHERE} --out out.csv", "brain.slsc(sphere)"),
    "cutset": ("cutset --neurons 1,2,3 --out out.csv", "brain.cut_set([1, 2, 3])"),
    "cutset-region": (f"cutset {_SPHERE} --out out.csv", "brain.cut_set(region=sphere)"),
    "cypher": (
        "cypher 'MATCH (n:Neuron) RETURN n.type, count(*)'",
        "brain.cypher('MATCH (n:Neuron) RETURN n.type, count(*)')",
    ),
    "export": ("export --out {out}", "brain.export('{out}')"),
    "export-swc": ("export-swc --out {out}", "brain.export_swc('{out}')"),
    "topology": ("topology", "brain.flag_complex()"),
    "topology-null": (f"topology {_SPHERE} --null degrees", "brain.z_scores(sphere, 'degrees')"),
    "topology-persistence": (f"topology {_SPHERE} --persistence out.csv", "brain.persistence(sphere)"),
    "tiger": ("tiger --radius 8 --name map --out out.csv", "brain.tiger(8, name='map')"),
    "tiger-map": ("tiger-map map --plot out.html", "brain.plot_tiger('map').save('out.html')"),
    "transmission": (
        f"transmission {_SPHERE} --recording run --out out.csv",
        "brain.transmission_response(sphere, 'run')",
    ),
    "train": ("train first --recording run --effort 0.1", "brain.train('first', 'run', effort=0.1)"),
    "train-fixed": (
        "train fixed --recording run --domains fixed --effort 0.1",
        "brain.train('fixed', 'run', domains='fixed', effort=0.1)",
    ),
    "scores": ("scores first", "brain.model('first').scores"),
    "predict": ("predict first --out out.csv", "brain.predict('first')"),
    "decode": ("decode first --out out.csv", "brain.decode('first')"),
    "domains": ("domains first --out out.csv", "brain.domains('first')"),
    "weights": ("weights first --out out.csv", "brain.weights('first')"),
    "filters": ("filters first --plot out.png", "brain.plot_filters('first').savefig('out.png')"),
    "rollout": ("rollout first --out out.csv", "brain.rollout('first')"),
    "ablate": ("ablate first --silence 0", "brain.ablate('first', silence=[0])"),
    "stimulate": ("stimulate first --neurons 1,2,3 --out out.csv", "brain.stimulate('first', neurons=[1, 2, 3])"),
    "distill": ("distill first --effort 0.1", "brain.distill('first', effort=0.1)"),
    "wiring-test": ("wiring-test --recording run", "brain.wiring_test('run')"),
    "render-png": ("render first --out out.png", "brain.render('first', 'out.png')"),
    "render-html": ("render first --out out.html", "brain.render('first', 'out.html')"),
    "report": ("report first --out report.html", "brain.report('first', 'report.html')"),
    "draw-slsc": (f"draw slsc {_SPHERE} --out out.vtp", "brain.plot(brain.slsc(sphere)).save('out.vtp')"),
    "draw-activity": (
        "draw activity --recording run --window 0,2 --out out.gif",
        "brain.plot(brain.recording('run', window=(0, 2))).save('out.gif')",
    ),
    "spikes": ("spikes --recording run --out out.csv", "brain.spikes('run')"),
    "infer": ("infer --recording run --out out.csv", "brain.infer('run').pairs"),
    "score-inference": ("score-inference --recording run", "brain.score_inference('run')"),
    "map-inputs": ("map-inputs --recording run --out out.csv", "brain.map_inputs('run')"),
    "trajectory": ("trajectory --recording run --behaviour speed", "brain.trajectory('run', behaviour='speed')"),
    "eigenmodes": ("eigenmodes", "brain.eigenmodes()"),
    "information-flow": ("information-flow", "brain.information_flow()"),
    "simulate": ("simulate --name rest --seconds 30", "brain.simulate('rest', seconds=30)"),
    "simulate-lif": ("simulate --name lif --model lif --seconds 5", "brain.simulate('lif', model='lif', seconds=5)"),
    "align": ("align light.csv em.csv --out out.csv", "brain.align('light.csv', 'em.csv')"),
    "load-rois": (
        "load-activity roi-traces.csv --name rois --signal raw --sources rois.csv",
        "brain.load_activity('roi-traces.csv', name='rois', signal='raw', sources='rois.csv')",
    ),
    "align-recording": ("align-recording --recording rois", "brain.align_recording('rois')"),
    "fit-mesh": (
        "fit-mesh light.csv neuropil.obj --mesh-scale 1 --out out.csv",
        "brain.fit_mesh('light.csv', read_mesh('neuropil.obj', 1))",
    ),
    "find-pattern": ("find-pattern --neurons 1", "brain.find_pattern(neurons=[1])"),
    "remove": ("remove recording rest", "brain.remove('recording', 'rest')"),
    "db-dump": ("db dump out.dump --replace", "brain.dump('out.dump', replace=True)"),
    "db-restore": ("db restore out.dump --replace", "brain.restore('out.dump', replace=True)"),
    "lattice-load": (
        "lattice load {filters} --size {height},{width}",
        "brain.load_lattice('{filters}', {height}, {width})",
    ),
    "lattice-train": ("lattice train first --epochs 1", "brain.train_lattice('first', epochs=1)"),
    "lattice-tuning": ("lattice tuning first --out out.csv", "brain.lattice_model('first').selectivity"),
}
