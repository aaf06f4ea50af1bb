// The constants of the presets and the verdict, each with its reason. docs/presets.md and docs/verdict.md
// give the methods, and the pairs on which these values were chosen.
#pragma once

namespace voxwarp {

// The field of view

/// The surround may differ from the corners by this share of the intensity range: JPEG's noise, but not a
/// retina's dark rim.
constexpr double kBlankContrast = 0.04;
/// Light spills over the edge of a photograph's field by up to this share of its radius.
constexpr double kWidestGlow = 0.1;
/// An instrument's edge stays this near a circle, as a share of the image. A body's outline does not.
constexpr double kBorderTolerance = 0.008;
/// Of the whole outline. Any smooth outline follows a circle or a line for less.
constexpr double kShortestArc = 0.15;
constexpr double kShortestLine = 0.06;
/// Notches and lettering take up to this share of a field's outline.
constexpr double kUnexplainedOutline = 0.08;
/// A photograph's field is round if this share of its outline is, since one side may fade into the dark.
constexpr double kRoundOutline = 0.55;
/// The rim is blurred and vignetted, so this share of the image is left out inside it.
constexpr double kBorderInset = 0.02;

// Edge maps

/// The sigma before gradients are taken, in voxels of the map. At 1, the vessels of faint retinas are lost.
constexpr double kEdgeBlur = 0.6;
/// Where most of an image is flat, a squared gradient fades below this share of the mean one.
constexpr double kFaintestEdge = 0.02;
/// Of the local mean, in cells. A wider one keeps more of the shapes that two stains share, and more shading.
constexpr int kEdgeMeanRadius = 3;
/// Contrast is ignored where less than this share of the local mean's window lies on the image.
constexpr double kLopsidedWindow = 0.72;
/// In a fit, contrast counts at most this many times as much as a part of the tensors. More lets a blotch
/// drag the pose.
constexpr double kMostContrastGain = 1.5;
/// The maps reach this share of the object's extent beyond it.
constexpr double kEdgeMargin = 0.15;
/// The cells across the smaller image at the coarsest level, and the factor to the next. The finest of the
/// three resolves a retina's vessels.
constexpr double kCoarseCells2D = 36;
constexpr double kCellGrowth2D = 2;
/// The same in a volume, where the coarsest level must be cheap enough for every rotation.
constexpr double kCoarseCells3D = 14;
constexpr double kCellGrowth3D = 1.7;
/// The larger image gets at most this many times as many cells across, which bounds the cost.
constexpr double kLargestTarget2D = 2.5;
constexpr double kLargestTarget3D = 1.8;

// The search

/// Enough that one lies within the reach of a fit at the coarsest level.
constexpr int kTurnsInPlane = 40;
constexpr int kTurnsInSpace = 500;
/// Half a step moves the rim of the coarsest map by about a cell.
constexpr double kGreatestSearchScale = 3;
constexpr double kScaleStep = 1.15;
/// An overlap with less than this share of the fullest one's edges is scored down.
constexpr double kSliverVariance = 0.1;
/// How many poses of each family are fitted at each level.
constexpr int kCoarsePoses = 32;
constexpr int kMiddlePoses = 5;
constexpr int kFinalPoses = 2;
/// As shares of the extent: poses nearer than the first will converge, and those beyond the second are
/// different answers.
constexpr double kSamePose = 0.15;
constexpr double kRivalDistance = 0.3;
/// A fit that starts within its reach ends sooner.
constexpr int kFitIterations = 10;
/// A pose with less than this share of the best score is not fitted at the finest level.
constexpr double kContenderShare = 0.7;
/// Edges that correlate this well leave no room for a better pose, so the search ends.
constexpr double kCopyCorrelation = 0.8;
/// Above this multiple of chance, other scales are not searched.
constexpr double kDecisiveSignificance = 1.3;

/// How far patients lie from their headers' pose: in degrees, as a logarithm, and as a share of the extent.
constexpr double kUsualTurn = 30;
constexpr double kUsualLogScale = 0.25;
constexpr double kUsualShift = 0.25;
/// The share of its significance that a pose pays for going farther, since a wrong pose of real anatomy
/// matches far better than chance.
constexpr double kTurnShare = 0.15;
constexpr double kScaleShare = 0.5;
constexpr double kShiftShare = 0.05;
/// Pictures and single slices pay only this part of it. Their headers say little.
constexpr double kTrustInPictures = 0.7;
/// In standard deviations, for each of the three: among more poses, chance finds a better one.
constexpr double kSearchPrice = 0.5;
/// A pose's score falls as a Gaussian of its strain, with this width. Two people's abdomens differ by up to
/// 0.35.
constexpr double kAbsurdStrain = 1.2;
/// A mirror image must beat the best proper pose by this factor, after paying as a turn does. Lower scores
/// are chance.
constexpr double kClearMirror = 1.15;
constexpr double kLeastMirrorScore = 4;
/// A mask under this share of the extent is first placed by its surroundings. Another pose must beat theirs
/// by this factor.
constexpr double kSmallMask = 0.6;
constexpr double kTrustInSurroundings = 1.3;

// Linear and B-spline stages

/// The search optimised edges, so a refinement that is just as right scores a little lower. One that shading
/// led away loses far more.
constexpr double kKeptSignificance = 0.95;
constexpr double kCorrelationNoiseFloor = 0.01;
/// Correlation gets a try where a straight line explains the first share of the variance and a curve no more
/// than the second. It wins if it leaves at most the third share of the residual.
constexpr double kOneContrast = 0.9;
constexpr double kCurvedContrast = 0.005;
constexpr double kClearlyLessResidual = 0.67;
/// In edge correlation for each unit of the log Jacobian's variance. Mutual information can crush tissue, and
/// the B-splines that do so gain less than this.
constexpr double kSplinePrice = 1;
/// A B-spline must explain this share of what was left. Its own noise gains less, and moves a right result.
constexpr double kLeastSplineGain = 0.03;
/// Between these correlations, a finer B-spline is worth a try. Above, it has nothing left to find.
constexpr double kSameEdges = 0.85;
constexpr double kIdenticalEdges = 0.995;

// Guidance

/// Of the landmarks' mean distance, as a share of the extent, beside 1 for mutual information. The sharp peak
/// of a true match outweighs them, and the shallow one of a false match does not.
constexpr double kLandmarkWeight = 10;
/// Of the mean squares of the labels' codes. Their borders then pull about as hard as the images' edges.
constexpr double kLabelWeight = 10;
/// The same in a dense level, beside 1 for the images.
constexpr double kLabelForce = 2;
/// In voxels of a level, a landmark may be left this far off for the next finer one, whose bumps then slope
/// by under a half. After the finest it may miss by the second.
constexpr double kLandmarkLeftToFiner = 0.75;
constexpr double kLandmarkLeftAtLast = 0.25;
/// Landmarks that miss by this share of the extent count as much as labels that overlap nowhere.
constexpr double kLandmarkScale = 0.25;
/// The images may leave guidance this much less well met, since it was drawn by hand or by another program.
constexpr double kGuidanceSlack = 0.08;
/// Images that match beyond doubt have the last word on a linear result, if the landmarks then miss by no
/// more than a voxel and this many times their own scatter. A few clicks are far less precise than all the
/// voxels.
constexpr double kLandmarkLeeway = 2;
/// A landmark is named as a likely mistake if it misses by this many times the median, and by this share of
/// the extent.
constexpr double kStrayLandmark = 5;
constexpr double kStrayLandmarkShare = 0.1;

// Validation

/// Across the object: finer than any grid whose result is judged by it.
constexpr double kValidationVoxels2D = 256;
constexpr double kValidationVoxels3D = 72;
/// Images whose edges match this well under the linear map need no cross-validation. Bending noise into place
/// costs them more than it gains.
constexpr double kSharedEdges = 0.45;
constexpr double kSharedEdgesSignificance = 20;
/// A block is a few times wider than the stiff field's smoothing, so that noise cannot carry over.
constexpr double kCrossValidationVoxels2D = 160;
constexpr double kCrossValidationVoxels3D = 48;
constexpr double kBlocksAcross2D = 6;
constexpr double kBlocksAcross3D = 4;
/// At the finer of its two levels. The coarser takes twice as many.
constexpr int kCrossValidationIterations = 15;
/// The share of its gain that a deformation must keep where it was not fitted. True ones keep 0.3 to 0.8, and
/// in PET it is a loss.
constexpr double kLeastCarryOver = 0.15;
/// A stiff field brings the edges of PET and CT, or of unrelated images, to a correlation of about 0.5 at
/// most.
constexpr double kBeyondNoise = 0.7;
/// Below this, the finest structures of two images are not the same ones, as with the cells of two sections.
constexpr double kSharedDetail = 0.06;
/// A coarser level cannot see the finest detail, and may blur this little of it for the next level to
/// restore.
constexpr double kKeptDetail = 0.98;
/// Local correlation is given up once it leaves less than this share of the mutual information.
constexpr double kLostInformation = 0.9;

// Dense stages

/// Smoothness, in voxels of a level: what the folds of two people's brains need, what keeps soft tissue's
/// volume, and where the B-spline becomes stiff too.
constexpr double kSupple = 1.2;
constexpr double kStiff = 3;
constexpr double kVeryStiff = 8;
/// In voxels. A coarse level's voxels are so large that more would undo each step.
constexpr double kSuppleFieldSigma = 0.55;
constexpr double kStiffFieldSigma = 0.75;
constexpr double kCoarseFieldSigma = 0.6;
/// A stiff field follows only strong edges, and so leaves an organ's noisy inside alone.
constexpr double kSuppleForceFloor = 0.05;
constexpr double kStiffForceFloor = 6;
/// The coarse stage's finest grid, and enough half-voxel steps at each level to cross a third of the object.
constexpr double kCoarseVoxels2D = 96;
constexpr double kCoarseVoxels3D = 48;
constexpr int kCoarseIterations = 40;
/// As kSplinePrice. A stiff dense field cannot crush tissue so, and two people's organs do differ in volume.
constexpr double kDensePrice = 0.25;
/// Above this correlation, no large motion is left to look for, and coarse descriptors would only blur a
/// B-spline.
constexpr double kWellExplained = 0.5;
/// The search runs at half this resolution, and so reaches a sixth of a volume along each axis.
constexpr double kDiscreteVoxels2D = 64;
constexpr double kDiscreteVoxels3D = 48;
constexpr int kDiscreteReach = 4;
/// They keep the search's field as smooth as a stiff descent's.
constexpr int kCostAverages = 2;
constexpr int kFieldAverages = 2;
constexpr double kCoupling = 5;
/// The fine stage starts at no more than this many times the coarse stage's last spacing.
constexpr double kCoarsestFineLevel = 1.4;
/// At each level, and at the last, which costs more than all the others.
constexpr int kFineIterations = 20;
constexpr int kFinestIterations = 15;
/// The radius of local correlation. A supple field can match a small window by chance, so it gets a larger
/// one: on two people's brains, Dice rises from 0.809 at 3 to 0.820 at 7. Its last level has then settled
/// sooner.
constexpr double kStiffWindow = 5;
constexpr double kSuppleWindow = 7;
constexpr int kSuppleFinestIterations = 10;
/// A stiff field takes shorter steps, and so this many times as many.
constexpr double kStiffIterations = 1.6;
/// A symmetric level moves two fields in each iteration, and takes this share of the iterations to stay
/// within twice the time. Its fields are smoothed this much more, since the roughness of both adds up in the
/// result.
constexpr double kSymmetricIterations = 0.8;
constexpr double kSymmetricFieldSigma = 1.3;
/// The least, in voxels, at its two finest levels. A field that is read linearly cannot undo a sharper one:
/// two brains then come back 0.4 voxels off, instead of 0.07.
constexpr double kInvertibleFieldSigma = 1.15;
/// The grid on which smoothness is chosen, whatever the voxel size.
constexpr double kTrialVoxels2D = 128;
constexpr double kTrialVoxels3D = 52;
/// The smoothness goes from stiff to supple as a supple field's pay goes from the first to the second. Lungs
/// and hearts reach 0.1, abdomens and vessel trees 0.25, and two people's brains 0.30 to 0.45.
constexpr double kLeastPay = 0.25;
constexpr double kFullPay = 0.33;
/// Less distortion than this is taken for this much, so that the pay does not divide by nothing.
constexpr double kLeastDistortion = 0.05;

// Serial sections

/// A section is blank if its thumbnail deviates by less than this share of a usual one's, as with noise or
/// dust.
constexpr float kFaintestSection = 0.05F;
/// A match with less than this share of the last ones' significance suggests a tear, so earlier sections are
/// tried too, up to this many in all.
constexpr double kUsualSectionMatch = 0.8;
constexpr std::size_t kSectionPartners = 3;

// The verdict

/// The significance that a whole search stays below on unrelated images. Very smooth ones come nearest.
constexpr double kChance2D = 13;
constexpr double kChance3D = 15;
/// The same for a run that only descends, at the verdict's resolution.
constexpr double kLocalChance2D = 9;
constexpr double kLocalChance3D = 10;
/// Across the object. They keep the verdict to a few hundredths of a run.
constexpr double kVerdictCells2D = 80;
constexpr double kVerdictCells3D = 24;
/// Between unrelated images, the best pose seldom leads the next by more than 1.2.
constexpr double kClearLead = 1.25;
/// Below this, two very different poses are tied, as the best of many chance matches usually are.
constexpr double kTiedLead = 1.1;
/// Multiples of chance. Below the first, unrelated images usually do as well. Above the second, a match needs
/// no lead, as in a symmetric object.
constexpr double kHopelessSignificance = 0.6;
constexpr double kSureSignificance = 1.4;
/// Two people's brains agree by 0.30 under an affine map, and a head that is upside down by less than 0.08.
constexpr double kSoundAgreement = 0.27;
constexpr double kChanceAgreement = 0.12;
/// In a plane, no luck reaches this agreement. In a volume, none reaches kCertainAgreement.
constexpr double kCopyAgreement = 0.75;
/// Two people's brains keep more than this without their deformation.
constexpr double kLeastAffineAgreement = 0.15;
/// A smaller overlap matches too easily.
constexpr double kLeastOverlap = 0.15;
/// Shares of the object. A loose B-spline that is otherwise right folds less than the first.
constexpr double kSomeFolding = 0.02;
constexpr double kMuchFolding = 0.15;
/// A volume that changes by more than this factor, beyond the linear part, counts as crushed.
constexpr double kCrushingFactor = 4;
/// Shares of the object. Images whose agreement is certain show one person, where a beating heart reaches
/// 0.01. Two people's brains reach 0.1.
constexpr double kCrushingInOnePerson = 0.05;
constexpr double kCrushingBetweenPeople = 0.2;
/// Beyond the first two, a wrong spacing or a wrong match is likelier than anatomy. Below the third, nothing
/// can be compared.
constexpr double kGreatestScale = 2;
constexpr double kGreatestStretch = 1.7;
constexpr double kCollapsedScale = 0.01;
/// Stochastic descent jitters by less.
constexpr double kSettledVoxels = 1;

}  // namespace voxwarp
