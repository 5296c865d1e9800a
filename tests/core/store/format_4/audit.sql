PRAGMA journal_mode=WAL;
BEGIN TRANSACTION;
CREATE TABLE adopted_folders (
	token TEXT NOT NULL, 
	PRIMARY KEY (token)
);
INSERT INTO "adopted_folders" VALUES('stray reports');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0007');
CREATE TABLE awaited_films (
	request TEXT NOT NULL, 
	instance TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	purpose TEXT NOT NULL, 
	answer TEXT NOT NULL, 
	until DOUBLE NOT NULL, 
	PRIMARY KEY (request)
);
CREATE TABLE catch_ups (
	peer TEXT NOT NULL, 
	first_day TEXT NOT NULL, 
	last_day TEXT NOT NULL, 
	PRIMARY KEY (peer)
);
CREATE TABLE discarded_films (
	sha256 TEXT NOT NULL, 
	PRIMARY KEY (sha256)
);
CREATE TABLE drafts (
	study TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	section TEXT DEFAULT 'impression' NOT NULL, 
	revision BIGINT NOT NULL, 
	turn BIGINT NOT NULL, 
	text TEXT NOT NULL, 
	tab TEXT NOT NULL, 
	basis TEXT DEFAULT 'null' NOT NULL, 
	PRIMARY KEY (study, reader, section), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "drafts" VALUES('S-7b62f6ec150754e6','ann','impression',3,0,'""','','null');
INSERT INTO "drafts" VALUES('S-7b62f6ec150754e6','ann','recommendation',2,0,'""','','null');
INSERT INTO "drafts" VALUES('S-7b62f6ec150754e6','ann','findings',2,0,'""','','null');
INSERT INTO "drafts" VALUES('S-7b62f6ec150754e6','ann','comparison',2,0,'""','','null');
INSERT INTO "drafts" VALUES('S-7b62f6ec150754e6','ann','technique',2,0,'""','','null');
INSERT INTO "drafts" VALUES('S-7b62f6ec150754e6','ann','indication',2,0,'""','','null');
INSERT INTO "drafts" VALUES('S-e8ef5d2e92424a74','ann','impression',1,1,'"Half a thought"','tab139794521370256','{"declined": ["Meniscus."], "followed": {"text": "Half a thought"}}');
CREATE TABLE dropped_films (
	study TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	pixels TEXT NOT NULL, 
	copy TEXT NOT NULL, 
	PRIMARY KEY (study, sha256), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE events (
	seq BIGINT NOT NULL, 
	time TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	action TEXT NOT NULL, 
	study TEXT NOT NULL, 
	reading TEXT NOT NULL, 
	overruled TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	private TEXT NOT NULL, 
	previous TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (seq)
);
INSERT INTO "events" VALUES(1,'2027-01-02T14:31:34.224057Z','ann','import','S-7b62f6ec150754e6','','','{"images":["6c67da8ed8a8b05960926007563f4912738e4c5452ad8afaa291c0b62c004cff"]}','db923e028009a2bd86dd8cc86db35544292dab6bde0eea91a9805e2a23715229','d9d20644cf6025ed9e04748bb6efad99c8423db2a0983eab652f3e61844f88c6','a241fe33ee23df751437cb14f7107a0d912a342a8f27bd82c8920e091912657e');
INSERT INTO "events" VALUES(2,'2027-01-02T14:31:34.267203Z','ann','import','S-e8ef5d2e92424a74','','','{"images":["4704b2faceaf30c728253fdfe25f533e56aa0c8c52dc56ff51480488578ee561"]}','d5ca343fc02e9973a05943d3e4f525316bf1cad16d496972017a1fa048c3fb8e','a241fe33ee23df751437cb14f7107a0d912a342a8f27bd82c8920e091912657e','721752ddf614105acc372dc13c2280a32279788ff6d84966889e0358ed39e7b0');
INSERT INTO "events" VALUES(3,'2027-01-02T14:31:34.299458Z','ann','import','S-2bcbcc7d542737d9','','','{"images":["af429657b1962f31afd9a3008b00ed3a949e0d2f8ba8e730bafc1e98539c7a59"]}','9449855de4c51a6bc0a0073fcec233370f678f900648ff07c8b0df1f1273d3a1','721752ddf614105acc372dc13c2280a32279788ff6d84966889e0358ed39e7b0','6a7f82e6dbaf094e05e473fcabb93e2b42e4343874b69ec3aa2aa880ea9f279b');
INSERT INTO "events" VALUES(4,'2027-01-02T14:31:34.320444Z','ann','remove','S-2bcbcc7d542737d9','','','{"erased":[3],"images":["af429657b1962f31afd9a3008b00ed3a949e0d2f8ba8e730bafc1e98539c7a59"]}','','6a7f82e6dbaf094e05e473fcabb93e2b42e4343874b69ec3aa2aa880ea9f279b','5a79207e415c36851f844122d409f156201b6f4f2566a4a1b9c8da7cfdc97a45');
INSERT INTO "events" VALUES(5,'2027-01-02T14:31:34.586840Z','ann','open','S-7b62f6ec150754e6','R-15c0ee0179b7ec6c','','{"images":["6c67da8ed8a8b05960926007563f4912738e4c5452ad8afaa291c0b62c004cff"],"model":"bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a","model_hidden":true}','','5a79207e415c36851f844122d409f156201b6f4f2566a4a1b9c8da7cfdc97a45','fff6eef5c0fe2258f81569d4311a5febd8abe3b6009881a56255e3bcb3088d3c');
INSERT INTO "events" VALUES(6,'2027-01-02T14:31:34.655051Z','ann','first_read','S-7b62f6ec150754e6','R-15c0ee0179b7ec6c','','{"added":[{"id":"effusion_sign","state":"present"}],"blind":true,"changes":{"effusion_sign":{"after":1.0,"before":null,"setting":"present","side":""}},"findings":["effusion"],"images":["6c67da8ed8a8b05960926007563f4912738e4c5452ad8afaa291c0b62c004cff"],"model":"bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a","stands":true}','','fff6eef5c0fe2258f81569d4311a5febd8abe3b6009881a56255e3bcb3088d3c','bad6998c3fd62626b4d9a73632f112b1dfec6d4f7e243c2b837b15e4926cba99');
INSERT INTO "events" VALUES(7,'2027-01-02T14:31:34.661982Z','ann','predict','S-7b62f6ec150754e6','R-15c0ee0179b7ec6c','','{"concepts":{"cardiomegaly_sign":0.002689,"effusion_sign":0.994923,"effusion_sign:left_lower":0.00019,"effusion_sign:left_middle":9.3e-05,"effusion_sign:left_upper":0.000298,"effusion_sign:right_lower":0.857719,"effusion_sign:right_middle":0.141525,"effusion_sign:right_upper":0.000175,"meniscus":0.002},"diagnoses_after":{"cardiomegaly":0.0,"effusion":1.0},"diagnoses_before":{},"films":[{"can_overrule":false,"caution":"","chest":false,"label":"","left_out":false,"overruled":"","refusal":"","sha256":"6c67da8ed8a8b05960926007563f4912738e4c5452ad8afaa291c0b62c004cff","view":"frontal"}],"images":["6c67da8ed8a8b05960926007563f4912738e4c5452ad8afaa291c0b62c004cff"],"inferred":{},"model":"bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a","model_diagnoses":{"cardiomegaly":0.0,"effusion":0.999971},"model_flags":{"effusion":"likely"}}','','bad6998c3fd62626b4d9a73632f112b1dfec6d4f7e243c2b837b15e4926cba99','b12af064412194a153c2c668c80908ac484a7d2eaf4fb0a422f75515f190ab4f');
INSERT INTO "events" VALUES(8,'2027-01-02T14:31:34.704171Z','ann','sign','S-7b62f6ec150754e6','R-15c0ee0179b7ec6c','','{"answers":{"effusion":true},"blind":true,"compared":[],"critical":[],"diagnoses":[{"code":null,"current":1.0,"finding":true,"id":"effusion","model":0.999971,"name":"Effusion","side":"","threshold":0.0025},{"code":null,"current":0.0,"finding":null,"id":"cardiomegaly","model":0.0,"name":"Cardiomegaly","side":"","threshold":0.0025}],"findings":[{"diagnosis":"effusion","finding":{"id":"effusion_sign","state":"present"},"name":"Effusion"}],"first_read":["effusion"],"found":["Pleural effusion"],"images":["6c67da8ed8a8b05960926007563f4912738e4c5452ad8afaa291c0b62c004cff"],"inferred":{},"measurements":[],"model":"bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a","model_flags":{"effusion":"likely"},"model_name":"toy","normal":false,"not_looked_for":[],"overruled_refusals":{},"shown":["6c67da8ed8a8b05960926007563f4912738e4c5452ad8afaa291c0b62c004cff"],"signs":[{"code":null,"id":"effusion_sign","name":"Pleural effusion","setting":"present","side":"","value":1.0}],"told_at":null}','e28c90a8ba9643acc95d59719c27be60f8708bcbef9b98f4f0a83fba501c4042','b12af064412194a153c2c668c80908ac484a7d2eaf4fb0a422f75515f190ab4f','489889c977f2ea4a03c326f7145a41fc8aa2d286d4985b226dfaf59397a8b90c');
INSERT INTO "events" VALUES(9,'2027-01-02T14:31:34.736191Z','ann','addendum','S-7b62f6ec150754e6','R-15c0ee0179b7ec6c','','{"amended":{"answers":{"cardiomegaly":true,"effusion":true},"findings":[{"diagnosis":"effusion","finding":{"id":"effusion_sign","state":"present"},"name":"Effusion"},{"diagnosis":"cardiomegaly","finding":{"id":"cardiomegaly_sign","state":"present"},"name":"Cardiomegaly"}],"found":["Pleural effusion","Cardiomegaly"],"normal":false,"signs":[{"code":null,"id":"effusion_sign","name":"Pleural effusion","setting":"present","side":"","value":1.0},{"code":null,"id":"cardiomegaly_sign","name":"Enlarged heart","setting":"present","side":"","value":1.0}]},"critical":[],"images":["6c67da8ed8a8b05960926007563f4912738e4c5452ad8afaa291c0b62c004cff"],"model":"bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a","told_at":null}','d30a2ec2b8a142a6d4d2131f38f68d54e0c0f68fd7ffc09a24dbf297eef219f4','489889c977f2ea4a03c326f7145a41fc8aa2d286d4985b226dfaf59397a8b90c','a25ef80bdb0b51723e0222d6a4340078ec3a96697b22685d85fae452e88ff231');
INSERT INTO "events" VALUES(10,'2027-01-02T14:31:34.758098Z','ann','open','S-e8ef5d2e92424a74','R-1302411722e44be8','','{"images":["4704b2faceaf30c728253fdfe25f533e56aa0c8c52dc56ff51480488578ee561"],"model":"bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a","model_hidden":false}','','a25ef80bdb0b51723e0222d6a4340078ec3a96697b22685d85fae452e88ff231','44985970d8f30ebdbb46811f34377859aa8ab9a242e41ae78193f03a5da98a96');
INSERT INTO "events" VALUES(11,'2027-01-02T14:31:34.761404Z','ann','predict','S-e8ef5d2e92424a74','R-1302411722e44be8','','{"concepts":{"cardiomegaly_sign":0.002585,"effusion_sign":0.001192,"effusion_sign:left_lower":0.153045,"effusion_sign:left_middle":0.064025,"effusion_sign:left_upper":0.229288,"effusion_sign:right_lower":0.127565,"effusion_sign:right_middle":0.260127,"effusion_sign:right_upper":0.16595,"meniscus":0.002},"diagnoses_after":{"cardiomegaly":0.0,"effusion":0.0},"diagnoses_before":{},"films":[{"can_overrule":false,"caution":"","chest":false,"label":"","left_out":false,"overruled":"","refusal":"","sha256":"4704b2faceaf30c728253fdfe25f533e56aa0c8c52dc56ff51480488578ee561","view":"frontal"}],"images":["4704b2faceaf30c728253fdfe25f533e56aa0c8c52dc56ff51480488578ee561"],"inferred":{},"model":"bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a","model_diagnoses":{"cardiomegaly":0.0,"effusion":0.0},"model_flags":{}}','','44985970d8f30ebdbb46811f34377859aa8ab9a242e41ae78193f03a5da98a96','24a3642f7948174beae3ea1e6041d16eeafdb16592228bad1bccb9fd636e7b38');
INSERT INTO "events" VALUES(12,'2027-01-02T14:31:34.772831Z','ann','edit','S-e8ef5d2e92424a74','R-1302411722e44be8','meniscus','{"added":[{"id":"meniscus","state":"present"}],"after":1.0,"before":0.002,"changes":{"meniscus":{"after":1.0,"before":0.002,"setting":"present","side":""}},"concept":"meniscus","diagnoses_after":{"cardiomegaly":0.0,"effusion":0.681492},"diagnoses_before":{"cardiomegaly":0.0,"effusion":0.0},"images":["4704b2faceaf30c728253fdfe25f533e56aa0c8c52dc56ff51480488578ee561"],"inferred":{"effusion_sign":0.055074},"model":"bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a"}','','24a3642f7948174beae3ea1e6041d16eeafdb16592228bad1bccb9fd636e7b38','a1980e7874e633b69eeb7d63409c1089c57f10217587c6aec1de91608467caf7');
CREATE TABLE films (
	study TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	held BOOLEAN NOT NULL, 
	name TEXT NOT NULL, 
	header TEXT NOT NULL, 
	notes TEXT NOT NULL, fingerprint TEXT DEFAULT '' NOT NULL, networked BOOLEAN DEFAULT 0 NOT NULL, withdrawal TEXT DEFAULT 'null' NOT NULL, 
	PRIMARY KEY (study, sha256), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "films" VALUES('S-7b62f6ec150754e6','6c67da8ed8a8b05960926007563f4912738e4c5452ad8afaa291c0b62c004cff',0,1,'"sara.dcm"','{"patient_name": "Sara^Sample", "patient_id": "F4-1", "birth_date": "", "sex": "", "age_years": null, "study_date": "2024-01-31", "study_time": "", "study_id": "", "accession": "", "study_uid": "1.2.826.0.1.3680043.8.498.59322370044867729228343087232801398042", "series_uid": "1.2.826.0.1.3680043.8.498.63766618857001764325971093626730679129", "instance_uid": "1.2.826.0.1.3680043.8.498.24411840631108350570522485873854770572", "class_uid": "1.2.840.10008.5.1.4.1.1.1", "projection": "", "spacing_mm": null, "spacing_kind": "unknown", "patient_id_issuer": "", "referring_physician": "", "manufacturer": "", "scanner_model": "", "station": "", "indication": "", "modality": "CR", "kind": "original", "source_uid": "", "acquired": "", "decubitus": false, "shutter": "none"}','[]','27e3b63853794d8e8e8982365b00c00822e77628a5b770e5f5e1ffd479732229',0,'null');
INSERT INTO "films" VALUES('S-e8ef5d2e92424a74','4704b2faceaf30c728253fdfe25f533e56aa0c8c52dc56ff51480488578ee561',0,1,'"otto.dcm"','{"patient_name": "Otto^Sample", "patient_id": "F4-2", "birth_date": "", "sex": "", "age_years": null, "study_date": "2024-01-31", "study_time": "", "study_id": "", "accession": "", "study_uid": "1.2.826.0.1.3680043.8.498.93112254866786179758665713729414726301", "series_uid": "1.2.826.0.1.3680043.8.498.23258326679263384335860433694745670043", "instance_uid": "1.2.826.0.1.3680043.8.498.37647963294354580833847897913216685543", "class_uid": "1.2.840.10008.5.1.4.1.1.1", "projection": "", "spacing_mm": null, "spacing_kind": "unknown", "patient_id_issuer": "", "referring_physician": "", "manufacturer": "", "scanner_model": "", "station": "", "indication": "", "modality": "CR", "kind": "original", "source_uid": "", "acquired": "", "decubitus": false, "shutter": "none"}','[]','5504bb27d2283fe632799e280782f85a5f242abcb08aad8b484ed46b45474a72',0,'null');
CREATE TABLE listed_studies (
	source TEXT NOT NULL, 
	state TEXT NOT NULL, 
	PRIMARY KEY (source)
);
CREATE TABLE log (
	id TEXT NOT NULL, 
	pseudonym_key TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "log" VALUES('eeb7ff4f-f9cc-4906-b398-ed17554e060a','846e84eb80e612d676c85d01b8348f076d1c5e605008c84f6f8b994b5be9c61d');
CREATE TABLE login_attempts (
	attempt TEXT NOT NULL, 
	source TEXT NOT NULL, 
	time DOUBLE NOT NULL, 
	PRIMARY KEY (attempt, source)
);
CREATE TABLE logins (
	cookie TEXT NOT NULL, 
	name TEXT NOT NULL, 
	account TEXT NOT NULL, 
	last_active DOUBLE NOT NULL, 
	PRIMARY KEY (cookie)
);
CREATE TABLE outbox (
	seq BIGINT NOT NULL, 
	study TEXT NOT NULL, 
	reading TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	insisted BOOLEAN NOT NULL, 
	state TEXT NOT NULL, 
	note TEXT NOT NULL, 
	attempts BIGINT NOT NULL, 
	due DOUBLE NOT NULL, offered BOOLEAN DEFAULT 0 NOT NULL, task TEXT DEFAULT '' NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE pacs_checks (
	study TEXT NOT NULL, 
	state TEXT NOT NULL, 
	note TEXT NOT NULL, 
	attempts BIGINT NOT NULL, 
	due DOUBLE NOT NULL, 
	PRIMARY KEY (study), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE passed_over (
	source TEXT NOT NULL, 
	instance TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	cause TEXT NOT NULL, 
	PRIMARY KEY (source, instance)
);
CREATE TABLE patients (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	identifier TEXT NOT NULL, 
	issuer TEXT NOT NULL, 
	birth_date TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "patients" VALUES('P-05ad82a2d935e8ba','"Sara^Sample"','"F4-1"','""','""');
INSERT INTO "patients" VALUES('P-addfb5a36ca8fb9b','"Otto^Sample"','"F4-2"','""','""');
CREATE TABLE previews (
	study TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	PRIMARY KEY (study, reader), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE prior_searches (
	study TEXT NOT NULL, 
	state TEXT NOT NULL, 
	note TEXT NOT NULL, 
	attempts BIGINT NOT NULL, 
	due DOUBLE NOT NULL, 
	PRIMARY KEY (study), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE private_texts (
	seq BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (seq)
);
INSERT INTO "private_texts" VALUES(1,'{"patient_id":"F4-1","salt":"840cbbf9edbea20d23e8b9ea3ffc9867","study_uid":"1.2.826.0.1.3680043.8.498.59322370044867729228343087232801398042"}');
INSERT INTO "private_texts" VALUES(2,'{"patient_id":"F4-2","salt":"7c4f226b0a972b76b20b3e400ba139c1","study_uid":"1.2.826.0.1.3680043.8.498.93112254866786179758665713729414726301"}');
INSERT INTO "private_texts" VALUES(8,'{"comparison":"None.","findings":"Pleural effusion.","impression":"Left effusion.","salt":"9d3ebb97463fad299bdeab19acb9b52f","technique":"1 image."}');
INSERT INTO "private_texts" VALUES(9,'{"addendum":"Cardiomegaly.","salt":"735e14bcdae728c5638957037cbf7b0a"}');
CREATE TABLE readings (
	id TEXT NOT NULL, 
	study TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	found TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	current BOOLEAN NOT NULL, 
	has_result BOOLEAN NOT NULL, 
	has_work BOOLEAN NOT NULL, 
	signed BOOLEAN NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "readings" VALUES('R-15c0ee0179b7ec6c','S-7b62f6ec150754e6','ann','["Pleural effusion", "Cardiomegaly"]',9,1,1,1,1);
INSERT INTO "readings" VALUES('R-1302411722e44be8','S-e8ef5d2e92424a74','ann','[]',12,1,1,1,0);
CREATE TABLE received_studies (
	study TEXT NOT NULL, 
	dropped_at BIGINT NOT NULL, 
	PRIMARY KEY (study), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE second_reports (
	study TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	signer TEXT NOT NULL, 
	PRIMARY KEY (study, reader, signer), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE settings (
	reader TEXT NOT NULL, 
	chosen TEXT NOT NULL, 
	PRIMARY KEY (reader)
);
INSERT INTO "settings" VALUES('ann','{"read_first": false, "order": "urgency", "scope": "current", "tier": null, "research": false, "appendix": false, "macros": {}, "layout": {}}');
CREATE TABLE studies (
	id TEXT NOT NULL, 
	patient TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	version BIGINT NOT NULL, 
	removed BOOLEAN NOT NULL, 
	signed BOOLEAN NOT NULL, 
	rank DOUBLE NOT NULL, 
	source TEXT NOT NULL, 
	added TEXT NOT NULL, 
	search TEXT NOT NULL, 
	triage_model TEXT NOT NULL, 
	triage TEXT NOT NULL, tier TEXT DEFAULT 'urgent' NOT NULL, prior_only BOOLEAN DEFAULT 0 NOT NULL, record TEXT DEFAULT '{}' NOT NULL, settled BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(patient) REFERENCES patients (id)
);
INSERT INTO "studies" VALUES('S-7b62f6ec150754e6','P-05ad82a2d935e8ba',1,1,0,1,1.75000725,'S-6e7b9f70620a2301','2027-01-02T14:31:34.204745+00:00','sara sample f4-1  2024-01-31  s-7b62f6ec150754e6 20240131 ','bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a','{"urgency": 0.49998549999999997, "tier": "routine", "flagged": [{"name": "Effusion", "flag": "likely", "critical": false}], "abnormal": 0.996681, "flags": {"effusion": "likely"}, "refusals": {}}','routine',0,'{}',1);
INSERT INTO "studies" VALUES('S-e8ef5d2e92424a74','P-addfb5a36ca8fb9b',2,1,0,0,2.9999992125,'S-30195a1657159793','2027-01-02T14:31:34.256622+00:00','otto sample f4-2  2024-01-31  s-e8ef5d2e92424a74 20240131 ','bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a','{"urgency": 1.5750000000000002e-06, "tier": "likely_normal", "flagged": [], "abnormal": 0.01575, "flags": {}, "refusals": {}}','likely_normal',0,'{}',0);
CREATE TABLE study_results (
	study TEXT NOT NULL, 
	model TEXT NOT NULL, 
	added TEXT NOT NULL, 
	scanner TEXT NOT NULL, 
	scores TEXT NOT NULL, 
	flagged TEXT NOT NULL, origin TEXT DEFAULT '' NOT NULL, 
	PRIMARY KEY (study, model)
);
CREATE TABLE tallied (
	seq BIGINT NOT NULL, 
	PRIMARY KEY (seq)
);
CREATE TABLE tallies (
	month TEXT NOT NULL, 
	model TEXT NOT NULL, 
	grouping TEXT NOT NULL, 
	name TEXT NOT NULL, 
	counts TEXT NOT NULL, 
	PRIMARY KEY (month, model, grouping, name)
);
CREATE TABLE ticks (
	study TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	diagnosis TEXT NOT NULL, 
	PRIMARY KEY (study, reader, diagnosis), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE untallied_results (
	number BIGINT NOT NULL, 
	seq BIGINT NOT NULL, 
	study TEXT NOT NULL, 
	model TEXT NOT NULL, 
	added TEXT NOT NULL, 
	scanner TEXT NOT NULL, 
	scores TEXT NOT NULL, 
	flagged TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "untallied_results" VALUES(1,4,'S-7b62f6ec150754e6','bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a','2027-01-02T14:31:34.204745+00:00','"Unknown scanner"','{"effusion": 0.999971, "cardiomegaly": 0.0}','["effusion"]','S-6e7b9f70620a2301');
INSERT INTO "untallied_results" VALUES(2,4,'S-e8ef5d2e92424a74','bf012431f36f23cf5f7e1a79ed642278bb5b160747815284dff71346469b0d7a','2027-01-02T14:31:34.256622+00:00','"Unknown scanner"','{"effusion": 0.0, "cardiomegaly": 0.0}','[]','S-30195a1657159793');
CREATE TABLE users (
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	password_hash TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE viewers (
	study TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	until DOUBLE NOT NULL, 
	PRIMARY KEY (study, reader), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE INDEX events_by_time ON events (time, seq);
CREATE INDEX events_by_reader ON events (reader, seq);
CREATE INDEX events_by_action ON events (action, seq);
CREATE INDEX events_by_study ON events (study, seq);
CREATE INDEX events_by_reading ON events (reading, seq);
CREATE INDEX events_by_overruled ON events (overruled, seq);
CREATE TRIGGER events_no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER events_no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER events_no_replace BEFORE INSERT ON events WHEN NEW.seq <= (SELECT max(seq) FROM events) BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER private_texts_no_update BEFORE UPDATE ON private_texts BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER private_texts_no_replace BEFORE INSERT ON private_texts WHEN NEW.seq <= (SELECT max(seq) FROM private_texts) BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE UNIQUE INDEX studies_by_number ON studies (number);
CREATE INDEX studies_as_loaded ON studies (removed, number);
CREATE INDEX studies_by_source ON studies (source);
CREATE INDEX studies_by_patient ON studies (patient);
CREATE INDEX studies_by_triage ON studies (triage_model, removed, number);
CREATE INDEX films_by_hash ON films (sha256);
CREATE INDEX readings_by_study ON readings (study, reader);
CREATE INDEX prior_searches_by_due ON prior_searches (state, due);
CREATE INDEX outbox_by_due ON outbox (state, due);
CREATE INDEX outbox_by_study ON outbox (study);
CREATE INDEX dropped_films_by_hash ON dropped_films (sha256);
CREATE INDEX study_results_by_arrival ON study_results (model, added);
CREATE INDEX study_results_by_scanner ON study_results (model, scanner, added);
CREATE INDEX study_results_by_origin ON study_results (origin);
CREATE TRIGGER private_texts_no_delete BEFORE DELETE ON private_texts WHEN (SELECT action FROM events ORDER BY seq DESC LIMIT 1) NOT IN ('remove', 'erase') BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE INDEX studies_by_rank ON studies (removed, settled, rank, number);
CREATE INDEX studies_by_tier ON studies (removed, settled, prior_only, tier, number);
CREATE INDEX films_by_fingerprint ON films (fingerprint);
CREATE INDEX outbox_by_task ON outbox (task);
CREATE INDEX pacs_checks_by_due ON pacs_checks (state, due);
CREATE INDEX second_reports_by_reader ON second_reports (reader);
COMMIT;
